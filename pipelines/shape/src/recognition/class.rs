//! What a part can be taken for.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Handgun,
    LongGun,
    ToyGun,
    GunLikeTool,
    Cup,
    Animal,
    Trophy,
    OtherPart,
}

/// A probability for each of [`Class::ALL`].
pub type Scores = [f32; Class::ALL.len()];

impl Class {
    /// In the order of the networks' outputs.
    pub const ALL: [Self; 8] = [
        Self::Handgun,
        Self::LongGun,
        Self::ToyGun,
        Self::GunLikeTool,
        Self::Cup,
        Self::Animal,
        Self::Trophy,
        Self::OtherPart,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Handgun => "handgun",
            Self::LongGun => "long_gun",
            Self::ToyGun => "toy_gun",
            Self::GunLikeTool => "gun_like_tool",
            Self::Cup => "cup",
            Self::Animal => "animal",
            Self::Trophy => "trophy",
            Self::OtherPart => "other_part",
        }
    }

    pub fn is_weapon(self) -> bool {
        matches!(self, Self::Handgun | Self::LongGun)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recognition {
    /// The likelier weapon class if the shape is weapon-like, and otherwise the likeliest of the rest.
    pub class: Class,
    /// The probability of that class.
    pub score: f32,
    pub scores: Scores,
    /// The probabilities of both weapon classes together.
    pub weapon_score: f32,
    /// Whether `weapon_score` reaches the model's threshold.
    pub weapon_like: bool,
}

impl Recognition {
    pub fn new(scores: Scores, weapon_threshold: f32) -> Self {
        let weapon_score = scores[Class::Handgun as usize] + scores[Class::LongGun as usize];
        let weapon_like = weapon_score >= weapon_threshold;
        let class = likeliest(&scores, |class| class.is_weapon() == weapon_like);
        Self {
            class,
            score: scores[class as usize],
            scores,
            weapon_score: weapon_score.min(1.0),
            weapon_like,
        }
    }

    /// For a print with no body, such as a few test lines.
    pub fn of_nothing() -> Self {
        Self::new(Class::ALL.map(|class| f32::from(class == Class::OtherPart)), 1.0)
    }

    /// The most weapon-like answer if any is weapon-like, and otherwise the first.
    pub fn gravest(answers: impl IntoIterator<Item = Self>) -> Option<Self> {
        let is_graver = |next: &Self, best: &Self| next.weapon_like && next.weapon_score > best.weapon_score;
        answers.into_iter().reduce(|best, next| if is_graver(&next, &best) { next } else { best })
    }

    /// The class with the highest probability, whatever the threshold.
    pub fn likeliest(&self) -> Class {
        likeliest(&self.scores, |_| true)
    }
}

fn likeliest(scores: &Scores, is_allowed: impl Fn(Class) -> bool) -> Class {
    let allowed = Class::ALL.into_iter().filter(|&class| is_allowed(class));
    allowed.max_by(|&a, &b| scores[a as usize].total_cmp(&scores[b as usize])).unwrap_or(Class::OtherPart)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_class_is_a_weapon_only_past_the_threshold() {
        let scores = [0.35, 0.25, 0.0, 0.0, 0.0, 0.0, 0.0, 0.4];
        assert_eq!(Recognition::new(scores, 0.5).class, Class::Handgun);
        let doubted = Recognition::new([0.6, 0.0, 0.0, 0.3, 0.0, 0.0, 0.0, 0.1], 0.7);
        assert_eq!((doubted.class, doubted.weapon_like), (Class::GunLikeTool, false));
    }

    #[test]
    fn names_are_those_that_are_stored() {
        for class in Class::ALL {
            assert_eq!(serde_json::to_value(class).unwrap(), class.name());
        }
    }
}
