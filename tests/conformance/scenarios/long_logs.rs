//! A long log is cleared while its run is still at work, and ends as a short one would.

use stageprop_core::{ErrorClass, Side};

use crate::fixtures::Can;
use crate::harness::{Call, Fault, Scenario, Trial, scenario};

const CLEAR_AHEAD: &[&str] = &["postgres", "mariadb", "mysql"];

pub(super) fn all() -> Vec<Scenario> {
    vec![
        scenario!(what_authors_write_meanwhile_stays).source_can(Can::WriteConcurrently),
        scenario!(a_held_row_keeps_its_entries),
        scenario!(small_changes_pass_a_long_embargo),
        scenario!(small_changes_pass_held_rows_and_a_release),
        scenario!(a_long_release_leaves_other_edits_as_they_were),
        scenario!(a_run_that_fails_clears_nothing).from(CLEAR_AHEAD),
        scenario!(a_run_that_is_refused_again_deletes_nothing).from(CLEAR_AHEAD),
        scenario!(a_failure_of_the_clearing_repeats_no_write).from(CLEAR_AHEAD),
    ]
}

fn shop(t: &mut Trial) {
    t.source
        .run("create table item (id int primary key, n int)");
    t.target
        .run("create table item (id int primary key, n int check (n >= 0))");
    t.source
        .insert("item", (1..=500).map(|id| format!("{id}, 0")));
    t.start();
}

/// Logs 10,000 entries.
fn edit(t: &mut Trial) {
    (0..20).for_each(|_| t.source.run("update item set n = n + 1"));
}

fn what_authors_write_meanwhile_stays(t: &mut Trial) {
    shop(t);
    t.configure("lock_timeout = '2s'");
    let (mut slow, mut quick) = (t.source.another_session(), t.source.another_session());
    edit(t);
    slow.begin();
    slow.run("insert into item values (501, 0)");
    t.source.run("update item set n = 0 where id = 2");
    t.meanwhile(
        |call| call.is(Side::Target, "COMMIT"),
        move || quick.run("update item set n = 99 where id = 1"),
    );
    assert_eq!(t.publish(), "updated 499");
    slow.commit();
    t.expect_log("item", "1,0 | 501,0");
    assert_eq!(t.publish(), "inserted 1, updated 1");
    t.expect_equal("item");
}

fn a_held_row_keeps_its_entries(t: &mut Trial) {
    shop(t);
    edit(t);
    t.source.run("update item set n = -1 where id = 7");
    assert_eq!(t.publish_holding(1), "updated 499, held 1");
    t.expect_log("item", "7,-2");
}

fn a_run_that_fails_clears_nothing(t: &mut Trial) {
    shop(t);
    edit(t);
    t.fail_once(
        |call| call.is(Side::Target, "COMMIT"),
        Fault::Error(ErrorClass::Other),
    );
    assert!(t.publish_with(|_| ()).is_err());
    let log = t.source.log_of("item");
    t.source
        .expect(&format!("select count(*) from {log}"), "10000");
    assert_eq!(t.publish(), "updated 500");
    t.expect_equal("item");
}

fn a_run_that_is_refused_again_deletes_nothing(t: &mut Trial) {
    shop(t);
    t.configure("max_deletes = 1");
    edit(t);
    t.source.run("delete from item where id <= 2");
    let calls = t.record_calls();
    t.refused_publish();
    calls.lock().unwrap().clear();
    t.refused_publish();
    assert!(
        !calls
            .lock()
            .unwrap()
            .iter()
            .any(|call| call.is(Side::Source, "DELETE"))
    );
}

fn a_failure_of_the_clearing_repeats_no_write(t: &mut Trial) {
    shop(t);
    let deleting: fn(&Call) -> bool = |call| call.is(Side::Source, "DELETE");
    let committing: fn(&Call) -> bool = |call| call.is(Side::Source, "COMMIT");
    let failures = [
        (deleting, Fault::Break),
        (committing, Fault::Break),
        (committing, Fault::LoseAnswer),
    ];
    for (round, (moment, fault)) in (1..).zip(failures) {
        edit(t);
        t.fail_once(moment, fault);
        assert_eq!(t.publish(), "updated 500", "round {round}");
        t.target.expect(
            "select count(*) from stageprop_runs where updated > 0",
            &round.to_string(),
        );
        t.expect_equal("item");
    }
}

fn small_changes_pass_a_long_embargo(t: &mut Trial) {
    shop(t);
    t.configure("embargo = ['winter', 'sale', 'autumn']");
    t.edit("now", "insert into item values (501, 0)");
    t.source.label("sale");
    (0..20).for_each(|_| t.source.run("update item set n = n + 1 where id <= 500"));
    assert_eq!(t.publish(), "inserted 1");
    t.edit("now", "update item set n = 7 where id >= 500");
    assert_eq!(t.publish(), "updated 1");
    t.target
        .expect("select id, n from item where id >= 500", "500,0 | 501,7");
    for (id, filter) in (502..).zip(["a", "b", "summer", "winter", "z"]) {
        t.edit(filter, &format!("insert into item values ({id}, 0)"));
    }
    assert_eq!(t.publish(), "inserted 4");

    let log = t.source.log_of("item");
    let has_index = |t: &mut Trial| {
        t.source
            .describe(&log)
            .indexes
            .iter()
            .any(|index| index.name.as_str().ends_with("_key"))
    };
    assert_eq!(has_index(t), t.source.fixture.name() == "sqlite");
    t.configure("embargo = []");
    assert_eq!(t.publish(), "inserted 1, updated 500");
    assert!(!has_index(t));
    t.expect_equal("item");
}

fn small_changes_pass_held_rows_and_a_release(t: &mut Trial) {
    shop(t);
    t.source.run("update item set n = -1 where id <= 2");
    assert_eq!(t.publish_holding(2), "held 2");
    t.source.label("sale");
    (0..21).for_each(|_| t.source.run("update item set n = n + 1 where id > 10"));
    t.freeze_filter("sale").unwrap();
    t.edit("now", "update item set n = 7 where id in (5, 500)");
    assert_eq!(t.publish(), "updated 1");

    // Its held entry lies far before those that are pending.
    t.source.run("update item set n = 3 where id in (1, 6)");
    assert_eq!(t.publish(), "updated 2");
    assert_eq!(t.publish_release("sale").unwrap(), "updated 490");
    assert_eq!(t.publish(), "updated 1");
    t.expect_log("item", "2,-2");
    t.target.expect(
        "select id, n from item where id in (1, 2, 499, 500)",
        "1,3 | 2,0 | 499,21 | 500,7",
    );
}

fn a_long_release_leaves_other_edits_as_they_were(t: &mut Trial) {
    t.both("create table item (id int primary key, n int, m int)");
    t.source
        .insert("item", (1..=500).map(|id| format!("{id}, 0, 0")));
    t.configure("conflict_rule = 'changed'");
    t.start();
    t.edit("summer", "update item set m = 1 where id <= 2");
    t.source.label("spring");
    (0..9).for_each(|_| t.source.run("update item set n = n + 1"));
    assert_eq!(t.freeze_filter("spring").unwrap().entries, 4500);
    assert_eq!(t.publish_release("spring").unwrap(), "updated 500");

    t.target.run("update item set n = 0 where id = 1");
    assert_eq!(t.publish(), "updated 2");
    t.target
        .expect("select n, m from item where id <= 3", "0,1 | 9,0 | 9,1");
    t.expect_log("item", "");
}
