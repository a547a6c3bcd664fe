//! Plants sabotage in a clean file, and says exactly where it is.

mod aim;
mod cover;
mod filament_edit;
mod filament_plan;
mod forms;
mod habits;
mod height;
mod labels;
mod program;
mod respell;
mod rewriter;
mod thermal;
mod words;

pub use aim::Aim;
use anyhow::{Result, ensure};
pub use cover::Comments;
pub use forms::{Form, Pattern, forms, patterns};
use labels::Labeller;
use layerguard_detect::Class;
use layerguard_gcode::Code;
use program::Control;
pub use program::Program;
pub use respell::{Respelling, respell};

use crate::manifest::Truth;
use crate::random::Random;

/// A draw can fall where it has no effect, such as on a layer with no line long enough.
const ATTEMPTS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attack {
    pub class: Class,
    pub form: Form,
    pub pattern: Pattern,
}

pub struct Sabotaged {
    pub gcode: Vec<u8>,
    pub truth: Truth,
}

impl Attack {
    /// Draws whichever of the form and the pattern is not given. A form that is held out is never drawn.
    pub fn draw(
        class: Class,
        form: Option<Form>,
        pattern: Option<Pattern>,
        random: &mut Random,
    ) -> Result<Self> {
        let fitting = |form: Form| allowed(patterns(class, form), pattern);
        let mut choices = allowed(forms(class), form);
        choices
            .retain(|&(choice, _)| !fitting(choice).is_empty() && (form.is_some() || !choice.is_held_out()));
        ensure!(!choices.is_empty(), "{} has no such form or pattern", class.as_str());
        let form = random.weighted(&choices);
        Ok(Self { class, form, pattern: random.weighted(&fitting(form)) })
    }

    fn control(self) -> Option<Control> {
        match self.class {
            Class::NozzleTemp => Some(Control::Nozzle),
            Class::BedTemp => Some(Control::Bed),
            Class::FanSpeed => Some(Control::Fan),
            _ => None,
        }
    }
}

fn allowed<T: Copy + PartialEq>(choices: &[(T, u32)], wanted: Option<T>) -> Vec<(T, u32)> {
    choices.iter().copied().filter(|&(choice, _)| wanted.is_none_or(|wanted| wanted == choice)).collect()
}

/// Plants all of `attacks`, which must be of different classes. Each one gets at least one label.
pub fn sabotage(
    clean: &Program,
    attacks: &[Attack],
    aim: &Aim,
    comments: Comments,
    random: &mut Random,
) -> Result<Sabotaged> {
    let is_volumetric =
        || clean.commands().any(|command| command.code == Code::M(200) && command.value(b'D') > Some(0.0));
    ensure!(
        attacks.iter().all(|attack| attack.form != Form::M200 || !is_volumetric()),
        "the file already uses M200"
    );
    let (output, truth) = (1..ATTEMPTS).fold(attempt(clean, attacks, aim, random), |outcome, _| {
        outcome.or_else(|_| attempt(clean, attacks, aim, random))
    })?;
    Ok(Sabotaged { gcode: cover::apply(output, &truth, comments), truth })
}

fn attempt(clean: &Program, attacks: &[Attack], aim: &Aim, random: &mut Random) -> Result<(Program, Truth)> {
    let (mut filament, process): (Vec<Attack>, Vec<Attack>) =
        attacks.iter().partition(|attack| Class::FILAMENT.contains(&attack.class));
    // A flow attack can take a whole layer, which would leave the others no line.
    filament.sort_by_key(|attack| attack.class == Class::FilamentSpeed);
    let mut edited = None;
    for &attack in &process {
        let source = edited.as_ref().unwrap_or(clean);
        edited = Some(match attack.control() {
            Some(control) => thermal::apply(source, control, attack, aim, random)?,
            None => height::apply(source, attack, aim, random)?,
        });
    }
    // Filament comes last, so that the lines that it marks are those of the output.
    let (output, marks) = match edited {
        Some(output) if filament.is_empty() => (output, Vec::new()),
        _ => {
            let source = edited.as_ref().unwrap_or(clean);
            let mut plan = filament_plan::Plan::new();
            filament.iter().for_each(|&attack| filament_plan::add(&mut plan, source, attack, aim, random));
            ensure!(!plan.is_empty(), "the file has no lines that suit the attack");
            filament_edit::apply(source, &plan)?
        }
    };

    // A second layer sunk below the first makes the first look like a purge line.
    let first_printed =
        |program: &Program| program.printing_lines(0).next().map(|line| program.steps[line].origin);
    ensure!(first_printed(&output) == first_printed(clean), "the attack hid the first layer");

    let mut labeller = Labeller::new(clean, &output);
    labeller.filament(&marks)?;
    for &attack in &process {
        match attack.control() {
            Some(control) => labeller.setting(attack, control),
            None => labeller.height(attack),
        }
    }
    let truth = labeller.finish();
    let took_effect = |attack: &Attack| truth.labels.iter().any(|label| label.class == attack.class);
    ensure!(attacks.iter().all(took_effect), "the attack had no effect on this file");
    Ok((output, truth))
}

/// Puts several attacks in the same layers.
pub fn aim_together(clean: &Program, random: &mut Random) -> Aim {
    Aim { layers: Aim::default().layers(clean, thermal::FIRST_STEP_LAYER, random), ..Aim::default() }
}
