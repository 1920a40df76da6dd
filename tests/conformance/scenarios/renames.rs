//! A prepared migration renames a table or its key, or gives it another key, while editors work.

use stageprop_core::options::ConflictAction;

use stageprop_core::{ErrorClass, Side};

use crate::harness::{Fault, Scenario, Trial, assert_says, refusal, scenario, wait};

/// The engines that have `ALTER TABLE … RENAME`.
const RENAMING: &[&str] = &["sqlite", "postgres", "mariadb", "mysql", "oracle"];

pub(super) fn all() -> Vec<Scenario> {
    let all = [
        scenario!(a_key_is_renamed_while_editors_work),
        scenario!(a_key_is_renamed_under_the_changed_rule),
        scenario!(a_key_is_renamed_and_nobody_edits),
        scenario!(no_delete_is_lost_to_an_undeclared_rename),
        scenario!(an_embargo_outlasts_a_renamed_key),
        scenario!(another_key_is_chosen_while_editors_work),
        scenario!(an_embargo_holds_back_the_other_filters_too),
        scenario!(a_replaced_key_is_no_renamed_one),
        scenario!(a_key_in_the_old_ones_place_is_no_renamed_one),
        scenario!(preparing_again_does_not_hide_lost_triggers),
        scenario!(a_renamed_table_survives_a_failed_install),
        scenario!(a_renamed_table_takes_its_entries_along),
        scenario!(a_renamed_table_waits_for_its_release),
    ];
    all.map(|it| it.from(RENAMING).onto(RENAMING)).into()
}

fn shop(t: &mut Trial, settings: &str) {
    t.both("create table item (id int primary key, sku int not null unique, price int)");
    t.source
        .run("insert into item values (1, 11, 10), (2, 22, 20), (3, 33, 30), (4, 44, 40)");
    t.configure(settings);
    t.start();
    t.target.run("insert into item values (9, 99, 90)");
}

fn prepare(t: &mut Trial, rekeyed: &[String]) {
    wait(t.pipeline().prepare_schema(rekeyed)).unwrap();
}

/// PostgreSQL's catalog shows the rename, so there it need not be declared.
fn rename_key(t: &mut Trial) {
    t.both("alter table item rename column id to item_id");
    if t.source.fixture.name() != "postgres" {
        t.configure("table.item.former_key = ['id']");
    }
}

fn rename_key_and_edit(t: &mut Trial) {
    t.source.run("delete from item where id = 4");
    prepare(t, &["item".into()]);
    t.source.run("update item set price = 11 where id = 1");
    rename_key(t);
    t.source
        .run("delete from item where item_id = 2;\n insert into item values (5, 55, 50)");
    assert_says(t.install(), &["all its rows are queued"]);
}

const EDITED: &str = "1,11 | 3,30 | 5,50 | 9,90";

fn a_key_is_renamed_while_editors_work(t: &mut Trial) {
    shop(t, "");
    rename_key_and_edit(t);
    assert_eq!(t.publish(), "inserted 1, updated 1, deleted 2");
    t.target.expect("select item_id, price from item", EDITED);
    t.expect_log("item", "");
}

fn a_key_is_renamed_under_the_changed_rule(t: &mut Trial) {
    shop(t, "conflict_rule = 'changed'");
    rename_key_and_edit(t);
    assert_eq!(
        t.publish_on_conflict(ConflictAction::Force),
        "inserted 1, updated 1, deleted 2, conflicts 1"
    );
    t.target.expect("select item_id, price from item", EDITED);
    t.expect_log("item", "");
}

fn a_key_is_renamed_and_nobody_edits(t: &mut Trial) {
    shop(t, "conflict_rule = 'changed'");
    t.target.run("update item set price = 0 where id = 3");
    t.source.run("update item set price = 11 where id = 1");
    prepare(t, &[]);
    prepare(t, &["item".into()]);
    rename_key(t);
    t.install();
    assert_eq!(t.publish(), "updated 1");
    t.target.expect(
        "select item_id, price from item",
        "1,11 | 2,20 | 3,0 | 4,40 | 9,90",
    );
    t.expect_log("item", "");
}

fn no_delete_is_lost_to_an_undeclared_rename(t: &mut Trial) {
    shop(t, "");
    prepare(t, &["item".into()]);
    t.both("alter table item rename column id to item_id");
    t.source.run("delete from item where item_id = 2");
    if t.source.fixture.name() != "postgres" {
        assert_says(
            refusal(wait(t.pipeline().install(false))),
            &["key of item has a new name", "former_key = []"],
        );
        t.configure("table.item.former_key = ['id']");
    }
    t.install();
    assert_eq!(t.publish(), "deleted 1");
}

fn an_embargo_outlasts_a_renamed_key(t: &mut Trial) {
    shop(t, "embargo = ['sale']");
    prepare(t, &["item".into()]);
    rename_key(t);
    t.edit(
        "sale",
        "update item set price = 1 where item_id = 1;\n delete from item where item_id = 2",
    );
    t.source.label("other");
    t.install();
    assert_eq!(t.publish(), "");
    assert_eq!(t.publish_filter("sale").unwrap(), "updated 1, deleted 1");
}

fn another_key_is_chosen_while_editors_work(t: &mut Trial) {
    shop(t, "");
    prepare(t, &["item".into()]);
    t.source.run("update item set price = 11 where id = 1");
    t.configure("table.item.key = ['sku']");
    assert_says(
        t.install(),
        &["all its rows are queued", "stageprop verify"],
    );
    assert_eq!(t.publish(), "updated 1");
}

fn a_renamed_table_takes_its_entries_along(t: &mut Trial) {
    shop(t, "embargo = ['sale']");
    t.edit("sale", "update item set price = 1 where id = 1");
    prepare(t, &[]);
    t.both("alter table item rename to article");
    t.edit("other", "delete from article where id = 2");
    t.install();
    t.source.run("delete from article where id = 3");
    assert_eq!(t.publish(), "deleted 2");
    assert_eq!(t.publish_filter("sale").unwrap(), "updated 1");
    t.expect_log("article", "");
    assert_eq!(t.install(), "");
}

fn a_renamed_table_waits_for_its_release(t: &mut Trial) {
    shop(t, "");
    t.source.run("update item set price = 1 where id = 1");
    t.freeze("sale");
    prepare(t, &[]);
    t.source.run("alter table item rename to article");
    assert_says(
        refusal(wait(t.pipeline().install(false))),
        &["item was renamed to article", "1 entry"],
    );
    t.source.run("alter table article rename to item");
    t.install();
    assert_eq!(t.publish_release("sale").unwrap(), "updated 1");
}

fn an_embargo_holds_back_the_other_filters_too(t: &mut Trial) {
    shop(t, "conflict_rule = 'changed'\nembargo = ['sale']");
    prepare(t, &["item".into()]);
    for (id, filter) in [(5, "autumn"), (6, "sale"), (7, "winter")] {
        t.edit(filter, &format!("insert into item values ({id}, {id}, 0)"));
    }
    t.install();
    assert_eq!(t.publish(), "");
    t.configure("embargo = []");
    assert_eq!(t.publish(), "inserted 3");
}

fn a_replaced_key_is_no_renamed_one(t: &mut Trial) {
    t.both("create table item (id int not null, price int)");
    t.source.run("insert into item values (1, 10), (2, 20)");
    t.configure("table.item.key = ['id']");
    t.start();
    t.source.run("delete from item where id = 2");
    prepare(t, &["item".into()]);
    t.both("alter table item add code int;\n update item set code = 3 - id;\n alter table item drop column id");
    t.configure("table.item = { key = ['code'], former_key = [] }");
    assert_says(
        refusal(wait(t.pipeline().install(false))),
        &["key of item has changed", "1 entry"],
    );
}

fn a_key_in_the_old_ones_place_is_no_renamed_one(t: &mut Trial) {
    t.both("create table item (price int, id int not null)");
    t.source.run("insert into item values (10, 1), (20, 2)");
    t.configure("table.item.key = ['id']");
    t.start();
    t.source.run("delete from item where id = 2");
    prepare(t, &["item".into()]);
    t.both("alter table item add code int;\n update item set code = id;\n alter table item drop column id");
    t.configure("table.item.key = ['code']");
    assert_says(
        refusal(wait(t.pipeline().install(false))),
        &["key of item has a new name", "former_key = [\""],
    );
    t.configure("table.item = { key = ['code'], former_key = ['id'] }");
    t.install();
    assert_eq!(t.publish(), "deleted 1");
    t.expect_equal("item");
}

fn preparing_again_does_not_hide_lost_triggers(t: &mut Trial) {
    shop(t, "");
    let rekeyed = ["item".to_owned()];
    prepare(t, &rekeyed);
    t.source.drop_triggers("item", "");
    t.source.run("update item set price = 11 where id = 1");
    assert_says(
        refusal(wait(t.pipeline().prepare_schema(&rekeyed))),
        &["stageprop install"],
    );
    t.install();
    assert_eq!(t.publish(), "updated 1");
}

fn a_renamed_table_survives_a_failed_install(t: &mut Trial) {
    shop(t, "embargo = ['sale']");
    t.edit("sale", "update item set price = 1 where id = 1");
    prepare(t, &[]);
    t.both("alter table item rename to article");
    t.edit("other", "delete from article where id = 2");
    t.fail_once(
        |call| call.is(Side::Source, "COMMIT"),
        Fault::Error(ErrorClass::Other),
    );
    assert!(wait(t.pipeline().install(false)).is_err());
    t.install();
    assert_eq!(t.publish(), "deleted 1");
    assert_eq!(t.publish_filter("sale").unwrap(), "updated 1");
}
