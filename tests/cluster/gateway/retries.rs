//! A retry never starts a print twice, and a reprint stays possible.

use layerguard_protocol::v1::begin_delivery_request::Purpose;
use layerguard_protocol::v1::begin_delivery_response::Answer;
use layerguard_protocol::{to_duration, v1};

use super::shop::{OneHost, PRINT, Shop};
use crate::harness::{Backend, Direction, ENDLESS_LEASE, call, header, wait_until};

on_both_backends!(
    duplicates_start_one_print_and_a_reprint_starts_another,
    a_crash_after_the_start_is_not_undone
);

fn let_the_window_pass(shop: &Shop) {
    shop.cluster.edit_ledger("UPDATE starts SET held_until = 0 WHERE held_until < 9000000000000000000");
}

fn duplicates_start_one_print_and_a_reprint_starts_another(backend: Backend) {
    let OneHost { shop, host, wire, .. } = &OneHost::start(backend, &[ENDLESS_LEASE]);
    shop.cluster.sample("part.gcode");

    // All six are in before the host's answer to the first.
    wire.hold_after(Direction::ToClient, 0);
    let duplicates = [(); 6].map(|()| shop.begin_upload("voron", "part.gcode", &PRINT));
    wait_until("all are submitted", || shop.cluster.api().list(Default::default()).unwrap().len() == 6);
    wire.release();
    duplicates.into_iter().for_each(|request| request.reply().is_printing());
    shop.upload("voron", "part.gcode", &PRINT)
        .was_refused(423, "already started. To print it again, rename it");
    assert_eq!(host.started(), ["part.gcode"]);

    shop.upload("voron", "part.gcode;filename=second.gcode", &PRINT).is_printing();
    let_the_window_pass(shop);
    shop.upload("voron", "part.gcode", &PRINT).is_printing();
    assert_eq!(host.started().len(), 3);

    for (key, prints) in [("order-1", 4), ("order-1", 4), ("order-2", 5), ("order-1", 5)] {
        let header = format!("Idempotency-Key: {key}");
        shop.upload("voron", "part.gcode", &["--header", &header, "--form", "print=true"]).is_printing();
        let_the_window_pass(shop);
        assert_eq!(host.started().len(), prints, "{key}");
    }
    assert_eq!(shop.deliveries(5, "outcome, started"), ["delivered true"; 5]);
}

fn a_crash_after_the_start_is_not_undone(backend: Backend) {
    let OneHost { shop, host, wire, .. } = &mut OneHost::start(backend, &[ENDLESS_LEASE]);
    shop.cluster.sample("part.gcode");
    wire.hold_after(Direction::ToClient, 0);
    let first = shop.begin_upload("voron", "part.gcode", &PRINT);
    wire.wait_until_holding(Direction::ToClient);
    shop.cluster.kill_coordinators();
    assert_eq!((first.reply().status, host.started().len()), (0, 1));

    wire.cut();
    shop.cluster.edit_ledger("UPDATE transfers SET expires_at = 0");
    shop.cluster.start_coordinators();
    assert_eq!(shop.deliveries(1, "printer, outcome, started"), ["voron unconfirmed"]);

    // However late the retry comes, it is told first.
    let_the_window_pass(shop);
    shop.upload("voron", "part.gcode", &PRINT)
        .was_refused(423, "may have started. To print it again, send it once more");
    assert_eq!(host.started().len(), 1);
    shop.upload("voron", "part.gcode", &PRINT).is_printing();
}

#[test]
fn a_lost_answer_on_either_side_starts_nothing_twice() {
    let OneHost { shop, host, wire, .. } = &OneHost::start(Backend::OneMachine, &[ENDLESS_LEASE]);
    let begin = |name: &str| {
        shop.cluster.sample(name);
        wire.hold_after(Direction::ToClient, 0);
        let request = shop.begin_upload("voron", name, &PRINT);
        wire.wait_until_holding(Direction::ToClient);
        request
    };

    let request = begin("host-lost.gcode");
    wire.cut();
    request.reply().was_refused(502, "may have started");
    for _ in 0..2 {
        shop.upload("voron", "host-lost.gcode", &PRINT).was_refused(423, "may have started");
    }

    // The slicer gives up and sends again, while the host is still busy with the first request.
    drop(begin("slicer-left.gcode"));
    let retry = shop.begin_upload("voron", "slicer-left.gcode", &PRINT);
    wait_until("the retry is submitted", || shop.cluster.api().list(Default::default()).unwrap().len() == 5);
    wire.release();
    retry.reply().is_printing();
    assert_eq!(host.started(), ["host-lost.gcode", "slicer-left.gcode"]);
}

#[test]
fn a_start_that_surely_failed_can_be_tried_again_at_once() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[]);
    shop.cluster.sample("part.gcode");
    host.answer_all_with(503, "", "Starting up");
    shop.upload("voron", "part.gcode", &PRINT).was_refused(502, "not delivered");
    host.printer().fault = None;
    shop.upload("voron", "part.gcode", &PRINT).is_printing();
    assert_eq!(shop.deliveries(2, "outcome, started"), ["failed false", "delivered true"]);
}

/// The test plays the gateway whose sender hung up, as no caller can tell when a gateway has noticed that.
#[test]
fn a_sender_that_missed_its_answer_gets_it_once() {
    let OneHost { shop, host, .. } = &OneHost::start(Backend::OneMachine, &[ENDLESS_LEASE]);
    let (api, content) = (shop.cluster.api(), shop.cluster.sample("part.gcode"));
    let job =
        api.submit(v1::SubmitHeader { printer: "voron".into(), ..header("part.gcode", &content) }, &content);
    let retry_window = Some(to_duration(std::time::Duration::from_hours(1)));
    let begin = v1::BeginDeliveryRequest {
        job_id: api.ended(&job).id,
        host: "moonraker".into(),
        file_name: job.file_name,
        purpose: Some(Purpose::Start(v1::StartRequest { retry_window, ..Default::default() })),
    };
    let Some(Answer::Lease(lease)) = call(api.deliveries().begin_delivery(begin)).unwrap().answer else {
        panic!()
    };
    let finish = v1::FinishDeliveryRequest {
        delivery_id: lease.delivery_id,
        outcome: v1::DeliveryOutcome::Delivered.into(),
        started: Some(true),
        ..Default::default()
    };
    for _ in 0..2 {
        call(api.deliveries().finish_delivery(finish.clone())).unwrap();
    }

    shop.upload("voron", "part.gcode", &PRINT).is_printing();
    shop.upload("voron", "part.gcode", &PRINT).was_refused(423, "already started");
    let listed =
        call(api.deliveries().list_deliveries(v1::ListDeliveriesRequest { job_id: job.id })).unwrap();
    assert_eq!(Vec::from_iter(listed.deliveries.iter().map(|delivery| delivery.started)), [Some(true)]);
    assert_eq!(host.printer().requests, 0);
}
