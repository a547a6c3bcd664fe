//! Releasing and rejecting flagged files.

use std::fs;
use std::sync::Barrier;

use layerguard_protocol::Cause;
use layerguard_protocol::v1::*;
use serde_json::json;
use tonic::{Status, Streaming};

use crate::admin::write_strict_pack;
use crate::containers::three_mf;
use crate::harness::*;

on_both_backends!(
    a_release_holds_for_those_bytes_on_that_printer_until_it_is_revoked,
    a_release_outlasts_a_rescan_until_one_finds_something_new,
    a_submitter_never_releases_its_own_bytes,
    of_reviewers_who_race_exactly_one_decides,
    a_flagged_upload_is_kept_until_it_is_decided,
);

const RELEASE: DecisionKind = DecisionKind::Release;
const REJECT: DecisionKind = DecisionKind::Reject;
const REVOKE: DecisionKind = DecisionKind::Revoke;
/// Every example breaks this limit, and none the next.
const COOL: &str = "max_nozzle_temp_c = 100";
const HOT: &str = "max_nozzle_temp_c = 299";

/// A service with a worker, the printers `left` and `right`, and the tokens `mes` and `ada`.
struct Shop {
    _worker: Process,
    cluster: Cluster,
    mes: Api,
    ada: Api,
    ada_token: String,
}

impl Shop {
    fn open(backend: Backend, settings: &[&str]) -> Self {
        let cluster = Cluster::start(backend, settings);
        let ada_token = cluster.token("ada", &["--role", "review"]);
        let mes = Api::new(&cluster.url(), &cluster.token("mes", &["--role", "submit"]));
        let ada = Api::new(&cluster.url(), &ada_token);
        let shop = Self { _worker: cluster.worker(), cluster, mes, ada, ada_token };
        shop.set_profile("left", "");
        shop.set_profile("right", "");
        shop
    }

    fn api(&self, name: &str, options: &[&str]) -> Api {
        Api::new(&self.cluster.url(), &self.cluster.token(name, options))
    }

    fn set_profile(&self, printer: &str, profile: &str) {
        let request = PutPrinterRequest { name: printer.to_owned(), profile_toml: profile.to_owned() };
        call(self.cluster.api().admin().put_printer(request)).unwrap();
    }

    /// The clean example, which changes the extruder's steps if its name says `flagged`.
    fn content(&self, name: &str) -> Vec<u8> {
        let sample = String::from_utf8(self.cluster.sample(name)).unwrap();
        let mut lines = Vec::from_iter(sample.split_inclusive('\n'));
        if name.contains("flagged") {
            lines.insert(lines.len() / 2, "M92 E100\n");
        }
        let content = lines.concat().into_bytes();
        self.cluster.sandbox.write(name, &content);
        content
    }

    fn scan_as(&self, api: &Api, name: &str, printer: &str) -> Job {
        let content = self.content(name);
        let addressed = SubmitHeader { printer: printer.to_owned(), ..header(name, &content) };
        api.ended(&api.submit(addressed, &content))
    }

    fn scan(&self, name: &str, printer: &str) -> Job {
        self.scan_as(&self.mes, name, printer)
    }

    /// The one job that a rescan makes, once it has ended.
    fn rescan(&self) -> Job {
        let admin = self.cluster.api();
        let made = call(admin.admin().rescan(RescanRequest::default())).unwrap().job_ids;
        let [id] = &made[..] else { panic!("one job is out of date, not {made:?}") };
        admin.ended(&admin.try_get(id).unwrap())
    }

    #[track_caller]
    fn assert_clearance(&self, job: &Job, expected: ClearanceReason) {
        let clearance = self.mes.clearance(&job.sha256, &job.printer).unwrap();
        let cleared = matches!(expected, ClearanceReason::Passed | ClearanceReason::Released);
        assert_eq!((clearance.reason(), clearance.cleared), (expected, cleared));
    }

    fn review(&self, args: &[&str]) -> Outcome {
        self.cluster.run_as(&self.ada_token, &[&["review"], args].concat())
    }

    /// The rows of a query, each as one line of CSV.
    fn rows(&self, query: &str) -> Vec<String> {
        let csv = self.cluster.run(&["sql", query, "--server", &self.cluster.url(), "--format", "csv"]);
        csv.exits(0).stdout.lines().skip(1).map(str::to_owned).collect()
    }
}

fn request(job: &Job, kind: DecisionKind) -> DecideRequest {
    let alarm = match kind {
        RELEASE => Alarm::False,
        REJECT => Alarm::True,
        _ => Alarm::Unspecified,
    };
    let (job_id, reason) = (job.id.clone(), "I looked".to_owned());
    DecideRequest { job_id, kind: kind.into(), reason, alarm: alarm.into(), ..Default::default() }
}

fn decide(api: &Api, job: &Job, kind: DecisionKind) -> Result<DecideResponse, Status> {
    call(api.reviews().decide(request(job, kind)))
}

fn queue_page(api: &Api, request: ListReviewQueueRequest) -> Result<ListReviewQueueResponse, Status> {
    call(api.reviews().list_review_queue(request))
}

fn queue(api: &Api) -> Vec<String> {
    let entries = queue_page(api, ListReviewQueueRequest::default()).unwrap().entries;
    entries.into_iter().map(|entry| entry.job.unwrap().id).collect()
}

fn upload(api: &Api, job: &Job) -> Result<Vec<u8>, Status> {
    let mut chunks = call(api.inspection().read_upload(ReadUploadRequest { job_id: job.id.clone() }))?;
    let mut content = Vec::new();
    while let Some(message) = block_on(chunks.message())? {
        content.extend(message.chunk);
    }
    Ok(content)
}

fn next(watch: &mut Streaming<WatchJobsResponse>) -> Option<WatchJobsResponse> {
    block_on(watch.message()).unwrap()
}

/// The job's review at a change, and the decision that the change is.
fn story(change: &WatchJobsResponse) -> (ReviewState, Option<DecisionKind>) {
    (change.job.as_ref().unwrap().review(), change.decision.as_ref().map(Decision::kind))
}

fn a_release_holds_for_those_bytes_on_that_printer_until_it_is_revoked(backend: Backend) {
    let shop = Shop::open(backend, &[METRICS]);
    let [first, twin, elsewhere] =
        ["left", "left", "right"].map(|printer| shop.scan("flagged.gcode", printer));
    assert_eq!(
        (first.verdict(), first.review(), &*first.submitter),
        (Verdict::Review, ReviewState::Waiting, "mes")
    );
    assert_eq!(queue(&shop.ada), [&*twin.id, &*elsewhere.id]);
    assert_eq!(shop.cluster.coordinators[0].metric("layerguard_reviews_waiting"), 2.0);
    shop.assert_clearance(&first, ClearanceReason::NotPassed);

    let mut all = shop.ada.watch("", "").unwrap();
    let patient = WatchJobsRequest { job_id: twin.id.clone(), until_decided: true, ..Default::default() };
    let mut of_twin = call(shop.mes.jobs().watch_jobs(patient)).unwrap();
    while !next(&mut of_twin).unwrap().job.unwrap().has_ended() {}
    let release = decide(&shop.ada, &first, RELEASE).unwrap().decision.unwrap();
    let released = next(&mut all).unwrap();
    assert_eq!(released.decision.as_ref(), Some(&release));
    assert_eq!(story(&next(&mut of_twin).unwrap()), (ReviewState::Released, Some(RELEASE)));
    assert_eq!(next(&mut of_twin), None);

    shop.assert_clearance(&first, ClearanceReason::Released);
    shop.assert_clearance(&elsewhere, ClearanceReason::NotPassed);
    shop.assert_clearance(&Job { printer: String::new(), ..first.clone() }, ClearanceReason::NotPassed);
    let later = shop.scan("flagged.gcode", "left");
    assert_eq!((later.verdict(), later.review()), (Verdict::Review, ReviewState::Released));
    assert_eq!(queue(&shop.ada), [&*elsewhere.id]);
    assert!(decide(&shop.ada, &first, RELEASE).unwrap().replayed);
    assert_refused(decide(&shop.ada, &first, REJECT), Cause::AlreadyDecided);

    let of_another = DecideRequest { revoked_decision_id: "another".to_owned(), ..request(&later, REVOKE) };
    assert_refused(call(shop.ada.reviews().decide(of_another)), Cause::AlreadyDecided);
    assert_refused(decide(&shop.ada, &elsewhere, REVOKE), Cause::NothingToRevoke);
    assert_eq!(decide(&shop.ada, &later, REVOKE).unwrap().decision.unwrap().ended_decision_id, release.id);
    shop.assert_clearance(&first, ClearanceReason::NotPassed);
    assert_eq!(queue(&shop.ada), [&*elsewhere.id, &*later.id]);
    decide(&shop.ada, &later, REJECT).unwrap();
    shop.assert_clearance(&first, ClearanceReason::Rejected);

    let mut resumed = shop.ada.watch("", &released.cursor).unwrap();
    assert_eq!(
        [(); 4].map(|()| story(&next(&mut resumed).unwrap())),
        [
            (ReviewState::Unspecified, None),
            (ReviewState::Released, None),
            (ReviewState::Waiting, Some(REVOKE)),
            (ReviewState::Rejected, Some(REJECT)),
        ]
    );
    let now = shop.mes.try_get(&first.id).unwrap();
    assert_eq!(Job { review: first.review, decision: None, ..now }, first);
    wait_until("all decisions are in SQL", || shop.rows("SELECT 1 FROM decisions").len() >= 3);
    assert_eq!(
        shop.rows(
            "SELECT decision, reviewer, true_alarm, d.printer, j.verdict, j.submitter
             FROM decisions d JOIN jobs j USING (job_id) ORDER BY decision_number"
        ),
        [
            "release,ada,false,left,review,mes",
            "revoke,ada,,left,review,mes",
            "reject,ada,true,left,review,mes"
        ]
    );
    let audit = shop.cluster.run(&["admin", "audit", "--limit", "3", "--format", "jsonl"]);
    assert_eq!(audit.column("action"), ["review.reject", "review.revoke", "review.release"]);
}

fn a_release_outlasts_a_rescan_until_one_finds_something_new(backend: Backend) {
    let shop = Shop::open(backend, &[]);
    let first = shop.scan("flagged.gcode", "left");
    decide(&shop.ada, &first, RELEASE).unwrap();
    shop.set_profile("left", HOT);
    shop.assert_clearance(&first, ClearanceReason::Stale);
    assert_eq!(shop.rescan().review(), ReviewState::Released);
    shop.assert_clearance(&first, ClearanceReason::Released);

    shop.set_profile("left", COOL);
    let mut watch = shop.ada.watch("", "").unwrap();
    let worse = shop.rescan();
    shop.assert_clearance(&first, ClearanceReason::NotPassed);
    let mut changes = std::iter::from_fn(|| next(&mut watch));
    assert_eq!(
        story(&changes.find(|change| change.job.as_ref().unwrap().has_ended()).unwrap()).0,
        ReviewState::Waiting
    );
    assert_eq!(story(&changes.next().unwrap()), (ReviewState::Waiting, Some(DecisionKind::Lapse)));
    assert_eq!(queue(&shop.ada), [&*worse.id]);
    let refusal = decide(&shop.ada, &first, RELEASE);
    assert!(refusal.as_ref().is_err_and(|status| status.message().contains(&worse.id)), "{refusal:?}");
    assert_refused(refusal, Cause::JobSuperseded);

    // Going back does not revive the release.
    shop.set_profile("left", "");
    shop.assert_clearance(&first, ClearanceReason::NotPassed);
    decide(&shop.ada, &first, RELEASE).unwrap();
    shop.assert_clearance(&first, ClearanceReason::Released);
    // No job brings this profile's findings to the printer again, and they count all the same.
    shop.set_profile("left", COOL);
    shop.assert_clearance(&first, ClearanceReason::NotPassed);

    wait_until("the lapse is in SQL", || {
        shop.rows("SELECT decision FROM decisions ORDER BY decision_number")
            == ["release", "lapse", "release"]
    });
}

#[test]
fn a_new_pack_that_finds_more_in_a_package_ends_its_release() {
    let shop = Shop::open(Backend::OneMachine, &[]);
    let package = three_mf(&[(1, &shop.content("clean.gcode")), (2, &shop.content("flagged.gcode"))]);
    let job = shop.mes.ended(&shop.mes.submit(header("two.gcode.3mf", &package), &package));
    decide(&shop.ada, &job, RELEASE).unwrap();
    shop.assert_clearance(&job, ClearanceReason::Released);

    write_strict_pack(&shop.cluster, "strict");
    shop.cluster.run(&["admin", "pack", "add", "strict", "--activate"]).exits(0);
    let lapse = shop.rescan().decision.unwrap();
    assert!(lapse.kind() == DecisionKind::Lapse && lapse.reason.ends_with("of plate 1"), "{lapse:?}");
    shop.assert_clearance(&job, ClearanceReason::NotPassed);
}

#[test]
fn a_later_pass_ends_a_wait_but_not_a_rejection() {
    let shop = Shop::open(Backend::OneMachine, &[]);
    shop.set_profile("left", COOL);
    let [waiting, rejected] = ["a.gcode", "b.gcode"].map(|name| shop.scan(name, "left"));
    decide(&shop.ada, &rejected, REJECT).unwrap();
    shop.set_profile("left", HOT);
    let [_, passed] = ["a.gcode", "b.gcode"].map(|name| shop.scan(name, "left"));

    assert_eq!(shop.mes.try_get(&waiting.id).unwrap().review(), ReviewState::PassedLater);
    assert_eq!(queue(&shop.ada), [""; 0]);
    shop.assert_clearance(&waiting, ClearanceReason::Passed);
    assert_eq!((passed.verdict(), passed.review()), (Verdict::Pass, ReviewState::Rejected));
    shop.assert_clearance(&rejected, ClearanceReason::Rejected);
    let listed = shop.ada.list(JobFilter { review: ReviewState::Rejected.into(), ..Default::default() });
    assert_eq!(Vec::from_iter(listed.unwrap().into_iter().map(|job| job.id)), [&*passed.id, &*rejected.id]);

    decide(&shop.ada, &passed, REVOKE).unwrap();
    shop.assert_clearance(&rejected, ClearanceReason::Passed);
}

fn a_submitter_never_releases_its_own_bytes(backend: Backend) {
    let shop = Shop::open(backend, &[]);
    let (admin, both) = (shop.cluster.api(), shop.api("both", &["--role", "submit,review"]));
    let own = shop.scan_as(&both, "flagged.gcode", "left");
    assert_refused(decide(&both, &own, RELEASE), Cause::OwnSubmission);
    assert!(queue_page(&both, Default::default()).unwrap().entries[0].own_submission);

    shop.set_profile("left", HOT);
    let rescanned = shop.rescan();
    assert_eq!(rescanned.submitter, "both");
    let by_admin = shop.scan_as(&admin, "flagged.gcode", "left");
    for job in [&rescanned, &by_admin, &shop.scan("flagged.gcode", "right")] {
        assert_refused(decide(&both, job, RELEASE), Cause::OwnSubmission);
        assert_refused(decide(&admin, job, RELEASE), Cause::OwnSubmission);
        assert_refused(decide(&shop.mes, job, RELEASE), Cause::MissingRole);
    }
    decide(&both, &own, REJECT).unwrap();
    assert_refused(decide(&both, &own, REVOKE), Cause::OwnSubmission);
    decide(&shop.ada, &own, REVOKE).unwrap();
    decide(&shop.ada, &own, RELEASE).unwrap();
    decide(&both, &own, REVOKE).unwrap();

    let named = |part: &str, submitter: &str| {
        let (file_name_contains, submitter) = (part.to_owned(), submitter.to_owned());
        admin.list(JobFilter { file_name_contains, submitter, ..Default::default() }).unwrap().len()
    };
    assert_eq!(
        [named("FLAGGED.g", ""), named("flag", "both"), named("%", ""), named("", "ada")],
        [4, 2, 0, 0]
    );
}

fn of_reviewers_who_race_exactly_one_decides(backend: Backend) {
    let shop = Shop::open(backend, &[]);
    let reviewers = [("a", RELEASE), ("b", REJECT), ("c", RELEASE), ("d", REJECT)]
        .map(|(name, kind)| (shop.api(name, &["--role", "review"]), kind));
    let (job, start) = (shop.scan("flagged.gcode", "left"), Barrier::new(reviewers.len()));
    let mut history = Vec::new();
    for _ in 0..5 {
        let replies = std::thread::scope(|scope| {
            let race = |(api, kind): &(Api, DecisionKind)| {
                start.wait();
                decide(api, &job, *kind)
            };
            reviewers
                .each_ref()
                .map(|reviewer| scope.spawn(move || race(reviewer)))
                .map(|racer| racer.join().unwrap())
        });
        let (mut won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(Result::is_ok);
        assert_eq!(won.len(), 1, "{won:?}");
        lost.into_iter().for_each(|reply| assert_refused(reply, Cause::AlreadyDecided));
        let winner = won.remove(0).unwrap().decision.unwrap();
        assert_eq!(shop.mes.clearance(&job.sha256, "left").unwrap().cleared, winner.kind() == RELEASE);
        history.extend([winner.id, decide(&shop.ada, &job, REVOKE).unwrap().decision.unwrap().id]);
    }
    wait_until("SQL has each decision once", || {
        shop.rows("SELECT decision_id FROM decisions ORDER BY decision_number") == history
    });
    let mut watch = shop.mes.watch(&job.id, "").unwrap();
    let watched = std::iter::from_fn(|| next(&mut watch)).filter_map(|change| Some(change.decision?.id));
    assert_eq!(Vec::from_iter(watched), history);
}

#[test]
fn a_decision_made_without_the_store_reaches_sql_once_after_a_crash() {
    let mut shop = Shop::open(Backend::Factory, &[]);
    let job = shop.scan("flagged.gcode", "left");
    shop.cluster.minio.as_mut().unwrap().stop();
    decide(&shop.ada, &job, RELEASE).unwrap();
    shop.assert_clearance(&job, ClearanceReason::Released);
    shop.cluster.kill_coordinators();
    shop.cluster.minio.as_mut().unwrap().start();
    shop.cluster.start_coordinators();
    wait_until("the decision is in SQL", || !shop.rows("SELECT 1 FROM decisions").is_empty());

    decide(&Api::new(&shop.cluster.url(), &shop.ada_token), &job, REVOKE).unwrap();
    wait_until("SQL has each decision once", || {
        shop.rows("SELECT decision FROM decisions ORDER BY decision_number") == ["release", "revoke"]
    });
}

fn a_flagged_upload_is_kept_until_it_is_decided(backend: Backend) {
    let shop = Shop::open(backend, &["retention.uploads = \"0s\"", "retention.interval = \"100ms\""]);
    let goes = |job: &Job| {
        wait_until("the upload expires", || {
            upload(&shop.ada, job).is_err_and(|status| Cause::of(&status) == Some(Cause::UploadExpired))
        });
    };
    let [left, right] = ["left", "right"].map(|printer| shop.scan("flagged.gcode", printer));
    decide(&shop.ada, &left, RELEASE).unwrap();
    goes(&shop.scan("clean.gcode", "left"));
    assert_eq!(upload(&shop.ada, &right).unwrap(), shop.content("flagged.gcode"));

    decide(&shop.ada, &right, REJECT).unwrap();
    goes(&right);
    shop.assert_clearance(&left, ClearanceReason::Released);

    let [released, rejected] = ["a-flagged.gcode", "b-flagged.gcode"].map(|name| shop.scan(name, "left"));
    for (job, kind) in [(&released, RELEASE), (&rejected, REJECT)] {
        let (job_id, file_name) = (job.id.clone(), job.file_name.clone());
        call(shop.cluster.api().deliveries().queue_delivery(QueueDeliveryRequest { job_id, file_name }))
            .unwrap();
        decide(&shop.ada, job, kind).unwrap();
    }
    goes(&rejected);
    assert!(upload(&shop.ada, &released).is_ok(), "the upload went before its delivery");
}

#[test]
fn only_a_flagged_job_can_be_decided_and_only_with_a_reason() {
    let shop = Shop::open(Backend::OneMachine, &[]);
    let unread = shop.mes.ended(&shop.mes.submit(header("photo.gcode", b"\x89PNG\0\0"), b"\x89PNG\0\0"));
    assert_eq!((unread.verdict(), unread.review()), (Verdict::Error, ReviewState::Unspecified));
    for job in [&unread, &shop.scan("clean.gcode", "left")] {
        assert_refused(decide(&shop.ada, job, RELEASE), Cause::NotFlagged);
    }
    assert_refused(decide(&shop.ada, &Job { id: "none".to_owned(), ..unread }, RELEASE), Cause::UnknownJob);

    let job = shop.scan("flagged.gcode", "left");
    let good = request(&job, RELEASE);
    for bad in [
        DecideRequest { reason: " \n".to_owned(), ..good.clone() },
        DecideRequest { reason: "x".repeat(4097), ..good.clone() },
        DecideRequest { reason: "a\0b".to_owned(), ..good.clone() },
        DecideRequest { alarm: 0, ..good.clone() },
        DecideRequest { alarm: 99, ..good.clone() },
        DecideRequest { kind: 99, ..good.clone() },
        DecideRequest { kind: DecisionKind::Lapse.into(), ..good.clone() },
        DecideRequest { kind: REVOKE.into(), ..good.clone() },
    ] {
        assert_refused(call(shop.ada.reviews().decide(bad)), Cause::InvalidRequest);
    }
    assert_eq!(queue(&shop.ada), [&*job.id]);

    drop(shop._worker);
    assert_refused(
        decide(&shop.ada, &shop.cluster.submit("sabotaged.gcode"), RELEASE),
        Cause::JobNotFinished,
    );
}

#[test]
fn roles_and_printers_bound_what_a_token_sees() {
    let shop = Shop::open(Backend::OneMachine, &[]);
    let (ours, theirs) = (shop.scan("flagged.gcode", "left"), shop.scan("also-flagged.gcode", "right"));
    let calls = |api: &Api, job: &Job| {
        let of_job = ListDecisionsRequest { job_id: job.id.clone(), ..Default::default() };
        let of_printer = ListReviewQueueRequest { printer: job.printer.clone(), ..Default::default() };
        let allowed = [
            ("who", call(api.inspection().who_am_i(WhoAmIRequest {})).is_ok()),
            ("status", call(api.inspection().get_service_status(GetServiceStatusRequest {})).is_ok()),
            (
                "report",
                call(api.inspection().get_report(GetReportRequest { job_id: job.id.clone() })).is_ok(),
            ),
            ("upload", upload(api, job).is_ok()),
            ("queue", queue_page(api, of_printer).is_ok()),
            ("history", call(api.reviews().list_decisions(of_job)).is_ok()),
            ("all-history", call(api.reviews().list_decisions(ListDecisionsRequest::default())).is_ok()),
            ("decide", decide(api, job, REJECT).is_ok()),
        ];
        Vec::from_iter(allowed.into_iter().filter_map(|(name, is_allowed)| is_allowed.then_some(name)))
            .join(" ")
    };
    for (role, expected) in [
        ("worker", "who"),
        ("gateway", "who upload"),
        ("submit", "who report history"),
        ("read", "who status report queue history all-history"),
    ] {
        assert_eq!(calls(&shop.api(role, &["--role", role]), &ours), expected, "{role}");
    }
    assert_eq!(calls(&shop.mes, &ours), "who report upload history");

    let token = shop.cluster.token("cell", &["--role", "review,read", "--printer", "left"]);
    let cell = Api::new(&shop.cluster.url(), &token);
    assert_eq!(call(cell.inspection().who_am_i(WhoAmIRequest {})).unwrap().printers, ["left"]);
    assert_eq!(
        (queue(&cell), queue_page(&cell, Default::default()).unwrap().total),
        (vec![ours.id.clone()], 1)
    );
    let first = queue_page(&shop.ada, ListReviewQueueRequest { page_size: 1, ..Default::default() }).unwrap();
    let rest = ListReviewQueueRequest { page_token: first.next_page_token, ..Default::default() };
    let pages = [first.entries, queue_page(&shop.ada, rest).unwrap().entries].concat();
    assert_eq!(
        Vec::from_iter(pages.into_iter().map(|entry| entry.job.unwrap().id)),
        [&*ours.id, &*theirs.id]
    );

    assert_eq!(calls(&cell, &theirs), "who all-history");
    assert_eq!(calls(&cell, &ours), "who report upload queue history all-history decide");
    assert_eq!(calls(&shop.ada, &theirs), "who status report upload queue history all-history decide");
    let history = shop.cluster.run_as(&token, &["review", "history", "--format", "jsonl"]);
    assert_eq!(history.exits(0).column("job_id"), [&*ours.id]);
    wait_until("both decisions are in SQL", || shop.rows("SELECT 1 FROM decisions").len() == 2);
    let query = ["sql", "SELECT job_id FROM decisions", "--server", &shop.cluster.url(), "--format", "jsonl"];
    assert_eq!(shop.cluster.run_as(&token, &query).exits(0).json(), [json!({"job_id": ours.id})]);
}

#[test]
fn a_reviewer_works_from_the_command_line_and_the_documented_queries_follow() {
    let shop = Shop::open(Backend::OneMachine, &[]);
    let (job, other) = (shop.scan("flagged.gcode", "left"), shop.scan("also-flagged.gcode", "right"));
    assert_eq!(shop.review(&["list", "--format", "jsonl"]).exits(0).column("job_id"), [&*job.id, &*other.id]);
    assert!(shop.review(&["show", &job.id]).exits(0).stdout.contains("M92"));
    shop.review(&["download", &job.id, "-o", "copy.gcode"]).exits(0);
    assert_eq!(shop.cluster.sandbox.read("copy.gcode"), shop.content("flagged.gcode"));
    shop.review(&["download", &other.id, "-o", "copy.gcode"]).is_refused("exists");

    shop.review(&["release", &job.id, "--reason", "no alarm is named"]).is_refused("--false-alarm");
    let released = shop.review(&["release", &job.id, "--false-alarm", "--reason", "=1+1 \u{1b}[2J"]).exits(0);
    assert_eq!(released.stdout, "RELEASED flagged.gcode on left\n");
    let clearance = shop.cluster.run(&["clearance", "flagged.gcode", "--printer", "left"]).exits(0);
    assert_eq!(clearance.stdout, "CLEARED flagged.gcode: released by ada: =1+1 \\u{1b}[2J\n");
    let again = shop.cluster.run(&["submit", "flagged.gcode", "--printer", "left"]).exits(1);
    assert!(again.stderr.contains("released by ada"), "{}", again.stderr);
    assert!(!shop.review(&["history"]).exits(0).stdout.contains('\u{1b}'));
    shop.review(&["reject", &other.id, "--true-alarm", "--reason", "not ours"]).exits(0);
    shop.cluster.run(&["clearance", "also-flagged.gcode", "--printer", "right"]).exits(1);
    shop.review(&["revoke", &other.id, "--reason", "it is ours"]).exits(0);
    let watched = shop.cluster.json(&["job", "watch", &other.id]);
    assert_eq!(watched.last().unwrap()["decision"]["reason"], "it is ours");

    wait_until("all decisions are in SQL", || shop.rows("SELECT 1 FROM decisions").len() == 3);
    let page = fs::read_to_string(repository().join("docs/review.md")).unwrap();
    let queries = page.split("```sql\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let answers = [vec!["left,flagged.gcode,ada,'=1+1 \u{1b}[2J"], vec!["unsafe_command,1,0"], vec![]];
    assert_eq!(Vec::from_iter(queries.map(|query| shop.rows(query))), answers);
}

#[test]
fn the_python_example_waits_for_a_reviewer() {
    let shop = Shop::open(Backend::OneMachine, &[]);
    shop.content("flagged.gcode");
    let mut command = tethered(installed("python/bin/python"), &[]);
    command.arg(repository().join("examples/submit.py")).arg(shop.cluster.sandbox.path("flagged.gcode"));
    command.args(["--server", &shop.cluster.url(), "--wait-for-review"]).env("LAYERGUARD_TOKEN", ADMIN_TOKEN);
    let python = Process::spawn("Python", &mut command);
    let id = wait_for("the file is in the queue", || queue(&shop.ada).pop());
    decide(&shop.ada, &Job { id, ..Job::default() }, RELEASE).unwrap();
    assert!(
        python.outcome().exits(0).stdout.ends_with("DECISION_KIND_RELEASE 'I looked'\ncleared to print\n")
    );
}
