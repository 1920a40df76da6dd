//! Every word, code and JSON form that users' databases hold. A change here is a change of the stored format.

use serde_json::{from_str, json, to_value};

use crate::model::*;
use crate::sql::Event;
use crate::store::journal::{Image, Journaled};
use crate::store::*;

fn words<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}

#[test]
fn the_words() {
    use MetadataTable as T;
    let tables = [
        T::Pipelines,
        T::Tables,
        T::Session,
        T::Runs,
        T::Exceptions,
        T::PendingAcks,
        T::LoadCheckpoints,
    ]
    .map(T::name);
    assert_eq!(
        words(tables).replace("stageprop_", ""),
        "pipelines tables session runs exceptions claims scaffold"
    );
    use RunKind as K;
    let kinds = [
        K::Publish,
        K::Load,
        K::Retry,
        K::Force,
        K::Discard,
        K::Repair,
        K::Undo,
        K::Import,
    ];
    assert_eq!(
        words(kinds.map(K::word)),
        "publish load retry force discard repair undo import"
    );
    use Resolution as E;
    let resolutions = [E::Forced, E::Ignored, E::Accepted, E::Retried, E::Discarded];
    assert_eq!(
        words(resolutions.map(E::word)),
        "forced ignored accepted retried discarded"
    );
    use Reason as R;
    let reasons = [
        R::NotFound,
        R::Duplicate,
        R::CheckFailed,
        R::SqlError,
        R::OkSqlState,
        R::LobXmlTooBig,
    ];
    assert_eq!(
        words(reasons),
        "NOTFOUND DUPLICATE CHECKFAILED SQLERROR OKSQLSTATE LOBXMLTOOBIG"
    );
    let reasons = [
        R::BadValue,
        R::Consolidation,
        R::NoSourceRow,
        R::Cascade,
        R::Undone,
    ];
    assert_eq!(
        words(reasons),
        "BADVALUE CONSOLIDATION NOSOURCEROW CASCADE UNDONE"
    );
    assert_eq!(words(Operation::ALL), "INSERT UPDATE DELETE KEY UPDATE");
    assert_eq!(words([Side::Source, Side::Target]), "source target");
    assert_eq!(
        words([Event::Insert, Event::Update, Event::Delete, Event::Truncate].map(Event::word)),
        "Insert Update Delete Truncate"
    );
}

#[test]
fn the_codes() {
    use Status as S;
    let statuses = [
        S::Processed,
        S::Pending,
        S::DeleteHeld,
        S::UpdateHeld,
        S::InsertHeld,
        S::ImpossibleHistory,
        S::NoSourceRow,
        S::Undone,
    ];
    assert_eq!(
        statuses.map(|status| status as i8),
        [1, 0, -1, -2, -3, -4, -5, -6]
    );
    assert_eq!(
        [Image::Before, Image::Deleted, Image::After].map(|image| image as u8),
        [0, 1, 2]
    );
    assert_eq!(
        [Scope::Site, Scope::Merchant].map(|scope| scope as u8),
        [0, 1]
    );
}

#[test]
fn the_way_back() {
    assert_eq!(
        words([RunKind::Pull, RunKind::Revert, RunKind::Keep].map(RunKind::word)),
        "pull revert keep"
    );
    assert_eq!(
        words([Resolution::Kept, Resolution::Reverted].map(Resolution::word)),
        "kept reverted"
    );
    assert_eq!((Status::Tombstone as i64, super::journal::UNDONE), (-9, 10));
}

#[test]
fn the_keys() {
    let moment = DateTime::parse("2027-03-01 00:00:01").unwrap();
    let values = [
        Value::Null,
        Value::Bool(true),
        7.into(),
        Value::Decimal(Decimal::parse("1.50").unwrap()),
        Value::Real(0.5),
        Value::Double(f64::INFINITY),
        "a".into(),
        Value::Bytes(vec![1]),
        Value::Date(moment.date),
        Value::Time(moment.time),
        Value::Timestamp(moment),
        Value::Instant(moment),
        Value::Interval(Interval::default()),
        Value::Uuid(uuid::Uuid::nil()),
        Value::Json("1".into()),
        Value::Bits("01".into()),
    ];
    let day = json!({ "Day": { "year": 2027, "month": 3, "day": 1 } });
    let moment = json!({ "date": day, "time": 1_000_000_000 });
    let stored = json!(["null", { "bool": true }, { "int": 7 }, { "decimal": "1.50" }, { "real": "0.5" }, { "double": "inf" },
            { "text": "a" }, { "bytes": [1] }, { "date": day }, { "time": 1_000_000_000 }, { "timestamp": moment }, { "instant": moment },
            { "interval": { "months": 0, "days": 0, "nanos": 0 } }, { "uuid": "00000000-0000-0000-0000-000000000000" },
            { "json": "1" }, { "bits": "01" }]);
    assert_eq!(Key::new(&values).as_str(), stored.to_string());
}

#[test]
fn the_documents() {
    fn survives<T: serde::Serialize + serde::de::DeserializeOwned>(stored: serde_json::Value) {
        assert_eq!(
            to_value(from_str::<T>(&stored.to_string()).unwrap()).unwrap(),
            stored
        );
    }
    survives::<Registration>(
        json!({ "id": "a", "table": "t", "log": "l", "key": ["id"], "design": "d", "coverage": "c",
            "installed": "i", "columns": ["id"], "condition": null, "target": null }),
    );
    survives::<Journaled>(json!({ "schema": null, "table": "t", "source": "t", "journal": "j" }));
    survives::<Journaled>(
        json!({ "schema": null, "table": "t", "source": "t", "journal": "j",
            "restored": [{ "by": 2, "rows": [{ "first": 1, "last": 3 }] }] }),
    );
    survives::<TableCounts>(
        json!({ "table": "t", "inserted": 1, "updated": 2, "deleted": 3, "held": 4, "conflicts": 5 }),
    );
    survives::<Vec<LoadCheckpoint>>(
        json!([{ "stage": { "name": "n", "table": "t", "design": "d", "bounds": ["[]"] } },
            { "range": { "stage": "n", "range": 1 } }, { "restoration": "r" }]),
    );
}

#[test]
fn format_2() {
    use MetadataTable as T;
    let tables = [
        T::Targets,
        T::Releases,
        T::ReleaseRows,
        T::Decisions,
        T::Policies,
        T::Deliveries,
        T::Events,
        T::Outbox,
    ];
    assert_eq!(
        words(tables.map(T::name)).replace("stageprop_", ""),
        "targets releases release_rows decisions policies deliveries events outbox"
    );
    assert_eq!(
        (RunKind::Release.word(), Status::Frozen as i64),
        ("release", -7)
    );
    assert_eq!(
        words(EventKind::ANNOUNCED.map(EventKind::word)),
        "run.published run.undone run.failed release.created release.approved release.rejected \
         release.scheduled release.failed"
    );
}

/// A release's rows are stored in postcard's format, which numbers an enum's variants in their order.
#[test]
fn the_frozen_values() {
    let moment = DateTime::parse("2027-03-01 00:00:01").unwrap();
    let values = [
        Value::Null,
        Value::Bool(true),
        7.into(),
        Value::Decimal(Decimal::parse("1.50").unwrap()),
        Value::Real(0.5),
        Value::Double(0.5),
        "a".into(),
        Value::Bytes(vec![1]),
        Value::Date(moment.date),
        Value::Time(moment.time),
        Value::Timestamp(moment),
        Value::Instant(moment),
        Value::Interval(Interval::default()),
        Value::Uuid(uuid::Uuid::nil()),
        Value::Json("1".into()),
        Value::Bits("01".into()),
    ];
    assert_eq!(
        values.map(|value| postcard::to_stdvec(&value).unwrap()[0]),
        std::array::from_fn(|position| position as u8)
    );
}
