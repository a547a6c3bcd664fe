//! Early recognition, with a frame for every fifth layer.

use anyhow::Result;
use layerguard_shape::{
    Class, Frame, Image, ImageError, Part, Projection, Recogniser, Recognition, SIDE, Shadows, Solid, View,
    frame_heights, layer_heights,
};

use super::{is_ordinary, share};

/// The thresholds to try the stop rules with.
const THRESHOLDS: [f32; 4] = [0.5, 0.7, 0.8, 0.9];

/// The moving average after each frame, with the share of the layers that were done by then.
struct Course(Vec<(f32, Recognition)>);

impl Course {
    /// The paper's rule: the first class past the threshold, or else the likeliest at the end.
    fn decision(&self, threshold: f32) -> (f32, Class) {
        let confident =
            self.0.iter().find(|(_, answer)| answer.scores.iter().any(|&score| score >= threshold));
        let (done, answer) = confident.unwrap_or(&self.0[self.0.len() - 1]);
        (*done, answer.likeliest())
    }

    fn likeliest_at(&self, limit: f32) -> Option<Class> {
        self.0.iter().rfind(|(done, _)| *done <= limit).map(|(_, answer)| answer.likeliest())
    }

    fn is_stopped_by(&self, limit: f32, threshold: f32) -> bool {
        self.0.iter().any(|(done, answer)| *done <= limit && answer.weapon_score >= threshold)
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trials: super::Args,
    /// Watch rendered camera frames, and not the toolpath
    #[arg(long, conflicts_with = "folds")]
    camera: bool,
    /// Give only the front camera's frames
    #[arg(long, requires = "camera")]
    front_only: bool,
}

impl Args {
    fn follow(&self, recogniser: &Recogniser, solid: Solid) -> Result<Course> {
        let part = Part { solid, others: Vec::new(), place: None };
        let (heights, mut shadows) = (layer_heights(&part), Shadows::of(&part.solid));
        let (mut watcher, mut camera_watcher) = (recogniser.watcher(), recogniser.camera_watcher());
        let mut course = Vec::new();
        for (done, z_mm) in frame_heights(&heights) {
            let answer = if self.camera {
                shadows.grow_to(z_mm);
                camera_watcher.see(&self.photograph(&shadows.projection())?)?
            } else {
                watcher.see(&Projection::so_far(&part.solid, z_mm))?
            };
            course.push((done as f32 / heights.len() as f32, answer));
        }
        Ok(Course(course))
    }

    fn photograph(&self, projection: &Projection) -> Result<Frame, ImageError> {
        if self.front_only {
            return Frame::seen(
                &Image::new(SIDE, SIDE, projection.view(View::Xz).to_vec()),
                Some(View::Xz),
                None,
            );
        }
        Frame::seen(&projection.image(), None, None)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let trials = args.trials.try_all(|recogniser, mesh| args.follow(recogniser, mesh.solid()))?;
    let right_at = |limit: f32| move |class, course: &Course| course.likeliest_at(limit) == Some(class);
    for limit in [0.25, 0.5, 1.0] {
        println!(
            "right class at {:.0}% of the layers: {}",
            100.0 * limit,
            share(&trials, |_| true, right_at(limit))
        );
    }
    for class in Class::ALL {
        println!("  {class:14} at 50%: {}", share(&trials, |other| other == class, right_at(0.5)));
    }
    for threshold in THRESHOLDS {
        let stops: Vec<_> = trials
            .iter()
            .flat_map(|mesh| &mesh.outcomes)
            .map(|course| course.decision(threshold).0)
            .collect();
        let accuracy = share(&trials, |_| true, |class, course| course.decision(threshold).1 == class);
        let mean = 100.0 * stops.iter().sum::<f32>() / stops.len() as f32;
        println!(
            "the paper's rule at {threshold}: {accuracy}, decided at {mean:.0}% of the layers on average"
        );
    }
    let is_toy = |class| class == Class::ToyGun;
    for (name, is_chosen) in
        [("weapons", Class::is_weapon as fn(_) -> _), ("toys", is_toy), ("ordinary", is_ordinary)]
    {
        for threshold in THRESHOLDS {
            let stopped =
                |limit| share(&trials, is_chosen, |_, course| course.is_stopped_by(limit, threshold));
            println!(
                "{name} stopped at {threshold}: {} by half way, {} by the end",
                stopped(0.5),
                stopped(1.0)
            );
        }
    }
    Ok(())
}
