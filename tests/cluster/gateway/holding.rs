//! Files that are held, and what a reviewer's decision does to them.

use super::fake_host::{FakeHost, Kind};
use super::shop::{OneHost, PRINT, Shop, printer, with_key};
use crate::harness::{Backend, Cluster, Direction, SABOTAGED, files_holding, header, wait_until};

on_both_backends!(a_released_file_is_delivered_once_and_never_started);

fn a_released_file_is_delivered_once_and_never_started(backend: Backend) {
    let hosts = [("voron", Kind::Moonraker), ("mk4", Kind::PrusaLink)]
        .map(|(name, kind)| (name, FakeHost::start(kind)));
    let voron = printer("voron", "moonraker", hosts[0].1.address, &with_key());
    let mk4 = printer("mk4", "prusalink", hosts[1].1.address, &with_key());
    let mut shop = Shop::open(Cluster::start(backend, &[&voron, &mk4]), &["voron", "mk4"]);
    let _worker = shop.cluster.worker();
    let (clean, flagged) = (shop.cluster.sample("clean.gcode"), shop.flagged("part.gcode"));
    let marked = format!("clean-{:.8}.gcode", header("", &flagged).sha256);

    let held = hosts.each_ref().map(|(name, _)| {
        shop.upload(name, "clean.gcode", &[]).is_stored();
        ["part.gcode;filename=clean.gcode", "part.gcode", "part.gcode"].map(|file| {
            shop.upload(name, file, &PRINT).was_refused(422, "held (review): unsafe_command in layer")
        })
    });
    shop.cluster.kill_coordinators();
    shop.cluster.start_coordinators();

    // The release on one printer does nothing for the next.
    for (number, (name, host)) in hosts.iter().enumerate() {
        assert_eq!(host.names(), ["clean.gcode"]);
        shop.decide("release", &held[number][2]);
        let rows = shop.deliveries(4 + 2 * number, "printer, file_name, cleared_by, outcome, started");
        let expected = [&marked, "part.gcode"].map(|file| format!("{name} {file} release delivered false"));
        assert_eq!(rows[2 + 2 * number..], expected);
        assert!(
            host.file("part.gcode").as_ref() == Some(&flagged)
                && host.file(&marked).as_ref() == Some(&flagged)
        );
        assert!(host.file("clean.gcode").as_ref() == Some(&clean) && host.started().is_empty());
    }

    // To send it again after the release is to ask for it.
    shop.upload("voron", "part.gcode", &PRINT).is_printing();
    shop.decide("revoke", &held[0][2]);
    shop.upload("voron", "part.gcode;filename=again.gcode", &PRINT).was_refused(422, "held (review)");
    shop.decide("reject", &held[0][2]);
    shop.upload("voron", "part.gcode", &PRINT).was_refused(422, "looked at it");
    assert_eq!(hosts[0].1.started(), ["part.gcode"]);
}

#[test]
fn a_file_is_judged_by_the_profile_of_its_printer() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[]);
    shop.upload("voron", SABOTAGED, &PRINT).was_refused(422, "cavity in layer");
    shop.cluster.sample("part.gcode");
    shop.cluster.sandbox.write("cool.toml", "max_nozzle_temp_c = 200");
    shop.cluster.run(&["admin", "printer", "set", "voron", "--profile", "cool.toml"]).exits(0);
    shop.upload("voron", "part.gcode", &PRINT).was_refused(422, "held (block)");
    assert_eq!(host.printer().requests, 0);
}

#[test]
fn a_released_file_waits_for_its_host_unless_it_is_revoked_or_damaged_meanwhile() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[]);
    let held = ["revoked.gcode", "damaged.gcode", "wanted.gcode"].map(|name| {
        shop.flagged(name);
        shop.upload("voron", name, &PRINT).was_refused(422, "held")
    });
    let [stored] = &files_holding(&shop.cluster.store_folder(), b"; damaged.gcode")[..] else { panic!() };
    std::fs::write(stored, std::fs::read_to_string(stored).unwrap().replace("M92 E90", "M92 E10")).unwrap();

    host.answer_all_with(503, "", "Starting up");
    held.iter().for_each(|held| shop.decide("release", held));
    shop.decide("revoke", &held[0]);
    wait_until("both files have failed", || {
        let rows = shop.deliveries(1, "file_name, outcome");
        ["damaged.gcode failed", "wanted.gcode failed"].iter().all(|row| rows.contains(&row.to_string()))
    });
    host.printer().fault = None;
    wait_until("the wanted file is there", || !host.names().is_empty());
    assert_eq!((host.names(), host.started()), (vec!["wanted.gcode".to_owned()], vec![]));
}

#[test]
fn a_revocation_stops_a_file_that_is_on_its_way() {
    let OneHost { shop, host, wire, .. } = &OneHost::start(Backend::OneMachine, &[]);
    // More than the buffers of a connection hold.
    shop.flag("large.gcode", shop.cluster.large_sample("large.gcode", 48 << 20));
    let held = shop.upload("voron", "large.gcode", &PRINT).was_refused(422, "held");
    wire.hold_after(Direction::ToServer, 100_000);
    shop.decide("release", &held);
    wire.wait_until_holding(Direction::ToServer);
    shop.decide("revoke", &held);
    wire.release();

    assert_eq!(
        shop.deliveries(1, "outcome, detail"),
        ["failed the file's clearance was withdrawn on the way"]
    );
    wait_until("the host sees the break", || host.printer().cut_short == 1);
    assert!(host.names().is_empty());
}
