//! Finds the nearest point at which two paths that have parted meet again.

use std::collections::HashMap;

use glam::{DVec3, I64Vec2, Vec3Swizzles};

use crate::cursor::Cursor;
use crate::piece::Piece;
use crate::step::Step;
use crate::{SIDES, tolerance};

/// Bounds the memory of a search. After a longer detour the paths meet again in the next layer.
const MAX_STEPS: usize = 100_000;

/// How many steps each file takes first. The search costs no more than the steps that it skips.
///
/// It ends with the layer, and a file that is not `behind` waits where it is.
pub(crate) fn rejoin(cursors: &mut [Cursor; 2], behind: [bool; 2]) -> [usize; 2] {
    let slots = cursors.each_ref().map(|cursor| cursor.head().slot);
    let mut visited: [HashMap<I64Vec2, usize>; 2] = Default::default();
    let mut limits = [None; 2];
    for skip in 0.. {
        for side in SIDES {
            if limits[side].is_some() {
                continue;
            }
            cursors[side].fill(skip + 2);
            let step = &cursors[side].ahead()[skip];
            if !behind[side] || step.slot != slots[side] || skip == MAX_STEPS {
                limits[side] = Some(skip);
            }
            if !step.is_moving() {
                continue;
            }
            let corner = cell(step.from);
            visited[side].insert(corner, skip);
            let Some(&other_skip) = visited[1 - side].get(&corner) else { continue };
            let skips = SIDES.map(|each| if each == side { skip } else { other_skip });
            let paths = SIDES.map(|each| &cursors[each].ahead()[skips[each]..]);
            // Any looser, and a scaled layer would meet the original by chance.
            let is_one_corner =
                paths[0][0].from.xy().distance(paths[1][0].from.xy()) <= tolerance::ROUNDING_MM;
            if is_one_corner && Piece::of(paths).is_some() {
                return without_last_standstills(cursors, skips);
            }
        }
        if let [Some(approved), Some(candidate)] = limits {
            return without_last_standstills(cursors, [approved, candidate]);
        }
    }
    unreachable!("both searches have a limit")
}

/// Whether the other file follows, in X and Y, the rest of the layer that the file on `side` is in.
pub(crate) fn is_followed(cursors: &mut [Cursor; 2], side: usize) -> bool {
    /// How many more moves the other file may use for the same path. The bound keeps time linear.
    const MAX_SPLIT: usize = 16;
    let slot = cursors[side].head().slot;
    cursors.iter_mut().for_each(|cursor| cursor.fill(MAX_STEPS));
    let moves = |steps: &[Step]| steps.iter().filter(|step| step.is_moving()).cloned().collect::<Vec<_>>();
    let in_layer = cursors[side].ahead().iter().take(MAX_STEPS).take_while(|step| step.slot == slot).count();
    let mut paths = SIDES.map(|each| {
        let steps = if each == side { in_layer } else { MAX_SPLIT * (in_layer + 4) };
        let ahead = cursors[each].ahead();
        moves(&ahead[..steps.min(ahead.len())])
    });
    let mut next = [0, 0];
    while next[side] < paths[side].len() {
        let rests = SIDES.map(|each| &paths[each][next[each]..]);
        let Some(piece) = rests[1 - side].first().and_then(|_| Piece::of(rests)) else { return false };
        for (each, cut) in piece.cuts.into_iter().enumerate() {
            match cut {
                Some(share) => paths[each][next[each]].shorten(share),
                None => next[each] += 1,
            }
        }
    }
    true
}

/// What happens at the meeting point is no part of the detour.
fn without_last_standstills(cursors: &[Cursor; 2], skips: [usize; 2]) -> [usize; 2] {
    SIDES.map(|side| {
        cursors[side].ahead()[..skips[side]]
            .iter()
            .rposition(|step| step.is_moving())
            .map_or(0, |last| last + 1)
    })
}

/// The grid is offset so that numbers with three decimals never lie on a cell's edge.
pub(crate) fn cell(point: DVec3) -> I64Vec2 {
    (point.xy() / tolerance::LINE_MM + 0.55).floor().as_i64vec2()
}
