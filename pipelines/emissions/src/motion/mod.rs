//! What a file makes the motors do, and when.

mod kinematics;
mod sample;
mod timeline;
mod toolpath;

pub use kinematics::Kinematics;
pub use sample::Sampled;
pub use timeline::{Dynamics, MAX_HOURS, Pose, Span, Timeline};
pub use toolpath::{MAX_STEPS, Rest, Step, Toolpath};
