//! Walks two files' steps side by side, and decides how to go on wherever they differ.

use crate::change::{Change, Sighting, millimetres};
use crate::cursor::Cursor;
use crate::detour::Detours;
use crate::ledger::Ledger;
use crate::pairing::Pairing;
use crate::piece::Piece;
use crate::referee::Referee;
use crate::rejoin::{is_followed, rejoin};
use crate::standstill::{STEPS_SEARCHED, correspond, steps_before_match};
use crate::step::{Act, Slot};
use crate::{APPROVED, CANDIDATE, Kind, SIDES, tolerance};

pub(crate) struct Walk<'a, 'p> {
    cursors: [Cursor; 2],
    pairing: &'p Pairing<'p>,
    referee: Referee<'a, 'p>,
    detours: Option<Detours>,
    /// The latest layers that are known to lie along one path, whatever the pairing says.
    alongside: [Slot; 2],
    /// The line of each file's last printing move, if that stopped short of the other's.
    stopped_short: [Option<u64>; 2],
    /// The line of each file's last move, if only a part of it has been passed.
    cut_lines: [Option<u64>; 2],
}

impl<'a, 'p> Walk<'a, 'p> {
    pub fn new(cursors: [Cursor; 2], pairing: &'p Pairing<'p>, ledger: &'a mut Ledger<'p>) -> Self {
        Self {
            cursors,
            pairing,
            referee: Referee::new(ledger, pairing),
            detours: None,
            alongside: [0; 2],
            stopped_short: [None; 2],
            cut_lines: [None; 2],
        }
    }

    pub fn run(mut self) {
        loop {
            self.cursors.iter_mut().for_each(|cursor| cursor.fill(STEPS_SEARCHED));
            let heads = self.cursors.each_ref().map(Cursor::head);
            let unpaired = SIDES.into_iter().find(|&side| !self.is_accounted_for(side, heads[side].slot));
            let piece = Piece::of(self.cursors.each_ref().map(Cursor::ahead));
            let is_level = (heads[0].to.z - heads[1].to.z).abs() <= tolerance::HEIGHT_MM;
            let agree = || piece.as_ref().map_or(is_level && correspond(heads), Piece::agrees_in_height);

            if let Some(side) = unpaired.filter(|_| !agree()) {
                self.enter_unpaired_layer(side);
            } else if let Some(piece) = piece {
                self.referee.judge_piece(&piece);
                if unpaired.is_none() && heads[APPROVED].is_printing() {
                    self.alongside = heads.map(|head| head.slot);
                }
                self.stopped_short = SIDES.map(|side| {
                    (piece.cuts[1 - side].is_some() && heads[side].is_printing()).then_some(heads[side].line)
                });
                self.cut_lines = SIDES.map(|side| piece.cuts[side].map(|_| heads[side].line));
                for (cut, cursor) in piece.cuts.into_iter().zip(&mut self.cursors) {
                    match cut {
                        Some(share) => cursor.head_mut().shorten(share),
                        None => cursor.advance(1),
                    }
                }
            } else if correspond(heads) {
                self.referee.judge_standstill(heads);
                self.advance([1, 1]);
            } else if let Some(side) = SIDES.into_iter().find(|&side| self.only_travels_further(side)) {
                self.skip_detour(Some(SIDES.map(|each| usize::from(each == side))));
            } else if heads.iter().any(|head| head.is_standing()) {
                self.skip_standstills();
            } else if heads.iter().all(|head| head.act == Act::End) {
                self.close_detours();
                return self.referee.judge_end(self.cursors.each_ref().map(Cursor::head));
            } else {
                self.skip_detour(None);
            }
        }
    }

    /// Whether the file on `side` has some of a shared travel left, and then does what the other does now.
    fn only_travels_further(&self, side: usize) -> bool {
        let [rest, next, ..] = self.cursors[side].ahead() else { return false };
        self.cut_lines[side] == Some(rest.line)
            && rest.is_moving()
            && !rest.is_printing()
            && correspond([next, self.cursors[1 - side].head()])
    }

    fn is_accounted_for(&self, side: usize, slot: Slot) -> bool {
        slot == self.alongside[side] || self.pairing.has_partner(side, slot)
    }

    /// A change of Z inside a layer cuts it in two, so a layer without a partner may still be in both files.
    fn enter_unpaired_layer(&mut self, side: usize) {
        let slots = self.cursors.each_ref().map(|cursor| cursor.head().slot);
        if !self.pairing.is_repeated_at_other_height(side, slots) && is_followed(&mut self.cursors, side) {
            self.alongside[side] = slots[side];
        } else {
            self.skip_layer(side);
        }
    }

    fn advance(&mut self, steps: [usize; 2]) {
        self.cursors.iter_mut().zip(steps).for_each(|(cursor, steps)| cursor.advance(steps));
    }

    /// Passes the rest of a layer that only the file on `side` has.
    fn skip_layer(&mut self, side: usize) {
        let heads = self.cursors.each_ref().map(Cursor::head);
        let slot = heads[side].slot;
        let layer = self.pairing.layer(side, slot).expect("only layers are unpaired");
        let (kind, fate) = if side == APPROVED {
            (Kind::MissingLayer, "is left out")
        } else {
            (Kind::ExtraLayer, "is added")
        };
        let length = millimetres(f64::from(layer.printed_mm));
        let message = format!("the layer at Z{:.3} {fate}, with {length} of line", layer.z_mm);
        let mut sighting =
            Sighting { side, position: None, ..Sighting::at(heads, Change::Told { kind, message }) };
        sighting.lines[side] = [*layer.lines.start(), *layer.lines.end()];
        self.referee.ledger.add(sighting);

        while self.cursors[side].head().slot == slot {
            let heads = self.cursors.each_ref().map(Cursor::head);
            if side == CANDIDATE && heads[side].order().is_some() {
                self.referee.judge_leftovers([&[], &[heads[side]]], heads);
            }
            self.cursors[side].advance(1);
            self.cursors[side].fill(1);
        }
    }

    /// Passes the commands and moves in place that have no counterpart.
    fn skip_standstills(&mut self) {
        let runs = SIDES.map(|side| {
            let steps = self.cursors[side].ahead().iter().take(STEPS_SEARCHED).enumerate();
            let run = steps.take_while(|&(place, step)| {
                step.is_standing()
                    && (place == 0
                        || (step.slot == self.alongside[side] || self.pairing.has_partner(side, step.slot)))
            });
            run.map(|(_, step)| step).collect::<Vec<_>>()
        });
        let skips = steps_before_match([&runs[0], &runs[1]]);
        let heads = self.cursors.each_ref().map(Cursor::head);
        self.referee.judge_leftovers(SIDES.map(|side| &runs[side][..skips[side]]), heads);
        self.advance(skips);
    }

    /// Passes the steps that each file takes until the paths meet again, unless `skips` says how many.
    fn skip_detour(&mut self, skips: Option<[usize; 2]>) {
        let slots = self.cursors.each_ref().map(|cursor| cursor.head().slot);
        // A file that has reached the next layer waits for the other.
        let (behind, slots) = match SIDES.map(|side| self.pairing.partner(side, slots[side])) {
            _ if slots == self.alongside => ([true, true], slots),
            [Some(partner), _] if partner < slots[CANDIDATE] => ([true, false], [slots[APPROVED], partner]),
            [_, Some(partner)] if partner < slots[APPROVED] => ([false, true], [partner, slots[CANDIDATE]]),
            _ => (self.cursors.each_ref().map(|cursor| cursor.head().act != Act::End), slots),
        };
        if self.detours.as_ref().is_some_and(|open| open.slots != slots) {
            self.close_detours();
        }
        let skips = skips.unwrap_or_else(|| rejoin(&mut self.cursors, behind));
        let heads = self.cursors.each_ref().map(Cursor::head);
        let paths = SIDES.map(|side| &self.cursors[side].ahead()[..skips[side]]);
        let cause = self.referee.judge_detour(paths, heads);
        self.detours
            .get_or_insert_with(|| Detours::starting_at(heads, slots, cause))
            .add(paths, std::mem::take(&mut self.stopped_short));
        self.advance(skips);
    }

    fn close_detours(&mut self) {
        if let Some((sighting, spans)) = self.detours.take().map(Detours::describe) {
            self.referee.ledger.add_with_spans(sighting, spans);
        }
    }
}
