//! A release publishes the values that it froze, whatever is edited afterwards.

use std::time::Duration;

use stageprop_core::options::{
    AuditFilter, ConflictAction, EnqueueOptions, Moment, ReleaseOptions, Remedy, Rows, UndoOptions,
};
use stageprop_core::report::{AuditEvent, Conclusion, DueOutcome};

use super::by_column::shop;
use crate::harness::{Scenario, Trial, assert_says, refusal, scenario, wait};

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(later_edits_do_not_change_a_release),
        scenario!(no_other_command_leaks_a_release),
        scenario!(releases_on_one_value_keep_their_order),
        scenario!(an_undone_release_can_be_published_again_or_dropped),
        scenario!(a_release_goes_out_whole_or_not_at_all),
        scenario!(an_undone_and_dropped_release_is_embargoed_again),
        scenario!(mending_capture_queues_the_rows_of_a_release),
        scenario!(a_release_that_was_tampered_with_is_refused),
        scenario!(a_release_survives_a_migration_or_says_why_not),
        scenario!(a_schedule_starts_and_ends_a_campaign),
        scenario!(a_late_start_goes_out_unless_its_window_has_closed),
        scenario!(a_due_release_that_cannot_go_out_is_loud),
        scenario!(names_and_messages_stay_text),
        scenario!(the_trail_of_a_row_names_everyone),
        scenario!(the_trail_of_a_row_shows_what_each_undo_put_back),
        scenario!(assertions_guard_every_run),
    ]
}

fn later_edits_do_not_change_a_release(t: &mut Trial) {
    shop(t, "");
    t.source.run(
        "update item set price = 8 where id = 1;\n delete from item where id = 2;\n insert into item values (3, 'pot', 30, 1, 0)",
    );
    assert_eq!(t.freeze("spring").entries, 3);
    t.source.run(
        "update item set price = 1;\n update item set title = 'cup' where id = 1;\n insert into item values (2, 'hat', 2, 2, 0)",
    );
    t.target.run("update item set stock = 3 where id = 1");
    assert_eq!(t.publish(), "updated 1");
    t.target
        .expect("select id, title, price from item", "1,cup,10 | 2,cap,20");
    assert_eq!(wait(t.pipeline().status()).unwrap().frozen, 3);
    assert_eq!(
        t.publish_release("spring").unwrap(),
        "inserted 1, updated 1, deleted 1"
    );
    t.target.expect(
        "select id, title, price, stock from item",
        "1,cup,8,3 | 3,pot,30,1",
    );
    assert_says(
        refusal(t.publish_release("spring")),
        &["already been published"],
    );
    t.publish();
    t.pull();
    t.expect_equal("item");
    t.expect_log("item", "");
}

fn no_other_command_leaks_a_release(t: &mut Trial) {
    shop(t, "");
    t.edit("sale", "update item set price = 5 where id = 1");
    t.freeze("sale");
    assert_eq!(
        [
            t.publish(),
            t.publish_filter("sale").unwrap(),
            t.resolve_all(Remedy::Force),
            t.repair_with(|_| ()).unwrap(),
            t.pull()
        ],
        [""; 5]
    );
    wait(t.pipeline().enqueue(
        "item",
        &Rows::Keys(vec!["1".into()]),
        &EnqueueOptions::default(),
    ))
    .unwrap();
    t.publish();
    t.load_with(|options| options.replace = true).unwrap();
    t.install();
    wait(t.pipeline().install(true)).unwrap();
    t.publish();
    t.target.expect("select price from item where id = 1", "10");
    t.source.expect("select price from item where id = 1", "5");
    assert_eq!(t.publish_release("sale").unwrap(), "updated 1");
    t.publish();
    t.expect_equal("item");
}

fn releases_on_one_value_keep_their_order(t: &mut Trial) {
    shop(t, "");
    t.edit("spring", "update item set price = 5");
    t.freeze_filter("spring").unwrap();
    t.edit("summer", "update item set price = 7 where id = 1");
    assert_eq!(t.freeze_filter("summer").unwrap().builds_on, ["spring"]);
    t.edit("titles", "update item set title = 'new'");
    assert!(t.freeze_filter("titles").unwrap().builds_on.is_empty());
    assert_says(
        refusal(t.publish_release("summer")),
        &["builds on the release spring"],
    );
    assert_says(
        refusal(wait(t.pipeline().drop_release("spring"))),
        &["needed by the release summer"],
    );
    for (name, rows) in [
        ("titles", "new,10 | new,20"),
        ("spring", "new,5 | new,5"),
        ("summer", "new,5 | new,7"),
    ] {
        t.publish_release(name).unwrap();
        t.target.expect("select title, price from item", rows);
    }
    t.expect_log("item", "");
}

fn an_undone_release_can_be_published_again_or_dropped(t: &mut Trial) {
    shop(t, "undo_days = 0");
    t.source
        .run("update item set price = 5 where id = 1;\n delete from item where id = 2");
    t.freeze("sale");
    for _ in 0..2 {
        assert_eq!(t.publish_release("sale").unwrap(), "updated 1, deleted 1");
        assert_says(
            refusal(wait(t.pipeline().drop_release("sale"))),
            &["is published on main"],
        );
        t.undo_release("sale").unwrap();
        assert_eq!(
            (t.state_of("sale"), t.publish()),
            ("undone".into(), String::new())
        );
        t.target.expect("select id, price from item", "1,10 | 2,20");
    }
    wait(t.pipeline().drop_release("sale")).unwrap();
    assert_eq!(t.publish(), "updated 1, deleted 1");
    t.expect_equal("item");
}

fn a_release_goes_out_whole_or_not_at_all(t: &mut Trial) {
    shop(t, "on_conflict = 'hold'\nmax_errors = 9");
    t.source.run("update item set price = price - 2");
    let digest = t.freeze("sale").digest;
    t.target.run("update item set price = 21 where id = 2");
    assert_says(
        refusal(t.publish_release("sale")),
        &["whole or not at all", "21"],
    );
    t.target.expect("select price from item", "10 | 21");
    assert_ne!(
        wait(t.pipeline().refresh_release("sale")).unwrap().digest,
        digest
    );
    assert_eq!(t.publish_release("sale").unwrap(), "updated 2");
    assert_eq!(t.exceptions(), "");
    t.expect_equal("item");
}

fn a_release_that_was_tampered_with_is_refused(t: &mut Trial) {
    shop(t, "");
    for (name, id) in [("cheap", 1), ("other", 2)] {
        t.source
            .run(&format!("update item set price = 1 where id = {id}"));
        t.freeze(name);
    }
    let ids = t
        .source
        .ask("select min(release_id), max(release_id) from stageprop_release_rows");
    let (first, second) = ids.split_once(',').unwrap();
    t.source.run(&format!(
        "delete from stageprop_release_rows where release_id = {first};\n update stageprop_release_rows set release_id = {first} where release_id = {second}"
    ));
    assert_says(refusal(t.publish_release("cheap")), &["digest"]);
    t.target.expect("select price from item", "10 | 20");
}

fn a_release_survives_a_migration_or_says_why_not(t: &mut Trial) {
    shop(t, "");
    t.edit(
        "sale",
        "update item set price = 5 where id = 1;\n insert into item values (3, 'pot', 30, 1, 0)",
    );
    t.freeze("sale");
    t.both("alter table item add colour int");
    t.install();
    assert_eq!(t.publish_release("sale").unwrap(), "inserted 1, updated 1");
    t.publish();
    t.source.run("update item set price = 6");
    t.freeze("more");
    t.target.run("alter table item drop column price");
    assert_says(
        wait(t.pipeline().release_rows("more", 9))
            .unwrap()
            .stops
            .unwrap(),
        &["price"],
    );
}

const NOW: Moment = Moment::FromNow(Duration::ZERO);

/// The end comes as soon as the target's clock allows.
pub(super) const AT_ONCE: Option<Moment> = Some(Moment::FromNow(Duration::from_micros(1)));

/// Gives what was done, as `name published` and the like.
pub(super) fn run_due(t: &mut Trial) -> String {
    let line = |it: DueOutcome| {
        format!(
            "{} {}",
            it.release,
            it.failure
                .unwrap_or_else(|| if it.undo { "undone" } else { "published" }.into())
        )
    };
    Vec::from_iter(wait(t.pipeline().run_due()).unwrap().into_iter().map(line)).join(" | ")
}

pub(super) fn schedule(t: &mut Trial, name: &str, until: Option<Moment>) {
    wait(t.pipeline().schedule_release(name, NOW, until)).unwrap();
}

fn a_schedule_starts_and_ends_a_campaign(t: &mut Trial) {
    shop(t, "undo_days = 0");
    t.source.run("update item set price = 5");
    t.freeze("sale");
    let (past, later) = ("2020-01-01T00:00Z".parse().unwrap(), "+1h".parse().unwrap());
    assert_says(
        refusal(wait(t.pipeline().schedule_release("sale", past, None))),
        &["past"],
    );
    wait(t.pipeline().schedule_release("sale", later, None)).unwrap();
    assert_eq!(
        (t.state_of("sale"), run_due(t)),
        ("scheduled".into(), String::new())
    );
    schedule(t, "sale", Some(later));
    assert_eq!([run_due(t), run_due(t)], ["sale published", ""]);
    t.target.run("update item set stock = 3");
    schedule(t, "sale", AT_ONCE);
    assert_eq!([run_due(t), run_due(t)], ["sale undone", ""]);
    t.target
        .expect("select price, stock from item", "10,3 | 20,3");
}

fn a_late_start_goes_out_unless_its_window_has_closed(t: &mut Trial) {
    shop(t, "");
    for (name, id, until) in [("open", 1, None), ("closed", 2, AT_ONCE)] {
        t.source
            .run(&format!("update item set price = 5 where id = {id}"));
        t.freeze(name);
        schedule(t, name, until);
    }
    assert_says(
        run_due(t),
        &["open published", "closed the time to undo it passed"],
    );
    assert_eq!(run_due(t), "");
    t.target.expect("select id, price from item", "1,5 | 2,20");
}

fn a_due_release_that_cannot_go_out_is_loud(t: &mut Trial) {
    shop(t, "");
    t.source.run("update item set price = 5");
    t.by("erin").freeze("sale");
    schedule(t, "sale", None);
    t.target.run("update item set price = 11 where id = 1");
    for _ in 0..3 {
        assert_says(run_due(t), &["sale", "item id=1", "11"]);
    }
    assert_eq!(wait(t.pipeline().status()).unwrap().due, 1);
    assert_eq!(
        t.trail_of("sale"),
        "release.created erin | release.scheduled erin | run.failed erin | release.failed erin"
    );
    t.target.run("update item set price = 10 where id = 1");
    assert_eq!(run_due(t), "sale published");
}

fn names_and_messages_stay_text(t: &mut Trial) {
    shop(t, "");
    let (name, person) = ("x'; drop table item; -- \\ 😀", "Zoë \"O'Neil\"");
    t.source.run("update item set price = 5 where id = 1");
    t.by(person).freeze(name);
    t.source.run("update item set price = 5 where id = 2");
    t.freeze(&name.to_uppercase());
    assert_eq!(t.publish_release(name).unwrap(), "updated 1");
    assert_eq!(
        t.trail_of(name),
        format!("release.created {person} | run.published {person}")
    );
    for bad in ["", " a", "a\nb", "auto-1", &"n".repeat(101)] {
        assert_says(refusal(t.freeze_filter(bad)), &["a release's name"]);
    }
}

fn the_trail_of_a_row_names_everyone(t: &mut Trial) {
    shop(t, "approvals = 1");
    for (name, id) in [("sale", 1), ("other", 2)] {
        t.source
            .run(&format!("update item set price = 5 where id = {id}"));
        t.by("erin").freeze(name);
        t.by("carol").approve(name).unwrap();
        t.by("pat").publish_release(name).unwrap();
    }
    let mut filter = AuditFilter::default();
    filter.row = Some(("item".into(), "1".into()));
    let [event] = &wait(t.pipeline().audit(&filter, 9)).unwrap()[..] else {
        panic!("one run changed the row")
    };
    assert_eq!(
        (
            event.actor.as_str(),
            event.release.as_deref(),
            &event.approved_by[..],
            event.authenticated
        ),
        ("pat", Some("sale"), &["carol".into()][..], false)
    );
    let changed = event
        .row
        .iter()
        .flat_map(|row| &row.columns)
        .filter(|column| column.changed);
    assert_eq!(
        Vec::from_iter(changed.map(|it| (it.target.clone(), it.new.clone()))),
        [(Some(10.into()), Some(5.into()))]
    );
}

fn the_trail_of_a_row_shows_what_each_undo_put_back(t: &mut Trial) {
    shop(t, "");
    t.source.run(
        "update item set price = 8 where id = 1;\n delete from item where id = 2;\n insert into item values (3, 'pot', 30, 1, 0)",
    );
    t.publish();
    let prices = |t: &mut Trial, key: &str| {
        let mut filter = AuditFilter::default();
        filter.row = Some(("item".into(), key.into()));
        let events = wait(t.pipeline().audit(&filter, 9)).unwrap();
        let describe = |event: &AuditEvent| {
            let row = event.row.as_ref().unwrap();
            let price = &row
                .columns
                .iter()
                .find(|it| it.column.eq_ignore_ascii_case("price"))
                .unwrap();
            let [old, new] = [&price.target, &price.new].map(|it| it.clone().unwrap_or_default());
            format!("run {}: {} {old} {new}", event.run.unwrap(), row.effect)
        };
        Vec::from_iter(events.iter().map(describe)).join(" | ")
    };
    for key in ["1", "3"] {
        t.undo_with(|it| (it.tables, it.keys) = (vec!["item".into()], vec![key.into()]))
            .unwrap();
    }
    assert_eq!(prices(t, "2"), "run 2: delete 20 null");
    t.undo();
    assert_eq!(prices(t, "1"), "run 2: update 10 8 | run 3: update 8 10");
    assert_eq!(
        prices(t, "3"),
        "run 2: insert null 30 | run 4: delete 30 null"
    );
    assert_eq!(
        prices(t, "2"),
        "run 2: delete 20 null | run 5: insert null 20"
    );
}

fn assertions_guard_every_run(t: &mut Trial) {
    shop(
        t,
        "assert.nothing_is_free = 'select id from item where price <= 0'",
    );
    t.source
        .run("insert into item values (4711, 'gift', 0, 1, 0)");
    assert_says(t.refused_publish(), &["nothing_is_free", "4711"]);
    assert_says(refusal(t.import("id,price\n9,0\n")), &["nothing_is_free"]);
    assert_says(
        wait(t.pipeline().try_out(&Default::default(), 9))
            .unwrap()
            .stops
            .unwrap(),
        &["nothing_is_free"],
    );
    t.source.run("update item set price = 1 where id = 4711");
    assert_eq!(t.publish(), "inserted 1");

    t.configure("assert.is_full = 'select count(*) from item having count(*) < 3'");
    let Conclusion::Done(undone) = wait(t.pipeline().undo(&UndoOptions::default()))
        .unwrap()
        .outcome
    else {
        panic!("it was no dry run")
    };
    assert_says(undone.notes.join("\n"), &["is_full"]);

    t.configure("assert.writes = 'delete from item'");
    assert_says(t.check(), &["Error: ", "writes"]);
    t.source.run("update item set price = 2 where id = 1");
    assert_says(t.refused_publish(), &["writes"]);
    t.target.expect("select price from item", "10 | 20");
}

fn an_undone_and_dropped_release_is_embargoed_again(t: &mut Trial) {
    shop(t, "embargo = ['sale']");
    t.edit("autumn", "update item set price = 9 where id = 1");
    t.edit("sale", "update item set price = 5 where id = 1");
    let mut options = ReleaseOptions::default();
    (options.criteria.filter, options.criteria.with_dependencies) = (Some("sale".into()), true);
    wait(t.pipeline().create_release("both", &options)).unwrap();
    t.publish_release("both").unwrap();
    t.undo_release("both").unwrap();
    wait(t.pipeline().drop_release("both")).unwrap();
    assert_eq!(t.publish(), "");
}

fn mending_capture_queues_the_rows_of_a_release(t: &mut Trial) {
    shop(t, "");
    t.source.run("update item set price = 5 where id = 1");
    t.freeze("sale");
    t.source.drop_triggers("item", "_update");
    t.source
        .run("update item set title = 'missed' where id = 1");
    t.install();
    t.publish_release("sale").unwrap();
    t.publish_on_conflict(ConflictAction::Force);
    t.expect_equal("item");
}
