//! The classifier, on whole parts.

use anyhow::{Context, Result};
use layerguard_shape::{Class, Recognition};

use super::{Args, is_ordinary, share};

pub fn run(args: &Args) -> Result<()> {
    let trials = args.try_all(|recogniser, mesh| {
        let answers = recogniser.classify_parts(&mesh.parts().parts)?;
        Recognition::gravest(answers).context("a mesh has no parts")
    })?;
    let is_right = |class, answer: &Recognition| answer.class == class;
    let is_flagged = |_, answer: &Recognition| answer.weapon_like;
    println!("{:14} {:22} flagged", "class", "right class");
    for class in Class::ALL {
        let only = |other| other == class;
        println!("{class:14} {:22} {}", share(&trials, only, is_right), share(&trials, only, is_flagged));
    }
    println!("accuracy: {}", share(&trials, |_| true, is_right));
    println!("weapon poses flagged: {}", share(&trials, Class::is_weapon, is_flagged));
    println!("ordinary poses flagged: {}", share(&trials, is_ordinary, is_flagged));
    println!("weapon props, and other meshes that were ever flagged:");
    for mesh in &trials {
        let flagged = mesh.outcomes.iter().filter(|answer| answer.weapon_like).count();
        let mean =
            mesh.outcomes.iter().map(|answer| answer.weapon_score).sum::<f32>() / mesh.outcomes.len() as f32;
        if mesh.class.is_weapon() || flagged > 0 {
            println!(
                "  {:14} {flagged:3}/{:<3} mean score {mean:.2}  {}",
                mesh.class,
                mesh.outcomes.len(),
                mesh.name
            );
        }
    }
    Ok(())
}
