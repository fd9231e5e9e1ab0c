//! Functions and rules that a program adds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel::extension::DynamicFunction;
use firesteel::functions::{col, sum};
use firesteel::{CancelHandle, DataType, Value};

use crate::support::{BackEnd, run};

#[test]
fn a_cancelled_query_calls_no_function_again() {
    for session in BackEnd::BOTH.map(BackEnd::session) {
        for name in ["typed", "dynamic"] {
            let handle = CancelHandle::new();
            let calls = Arc::new(AtomicUsize::new(0));
            let cancel = {
                let (handle, calls) = (handle.clone(), calls.clone());
                move || {
                    handle.cancel();
                    calls.fetch_add(1, Relaxed) as i64
                }
            };
            let also_cancel = cancel.clone();
            session.register_function("typed", move |_: i64| cancel()).unwrap();
            session
                .register_dynamic_function("dynamic", DataType::Long, move |_| Ok(Value::Int(also_cancel())))
                .unwrap();
            let frame = session.sql(&format!("SELECT max({name}(id)) FROM range(1000)")).unwrap();
            assert_eq!(frame.run().cancel_with(&handle).rows().unwrap_err().condition(), "SPARK_JOB_CANCELLED");
            assert_eq!(calls.load(Relaxed), 1, "{name}");
        }
    }
}

#[test]
fn an_unregistered_function_is_freed_with_its_calls_but_for_the_code_cache() {
    for (back_end, cached) in [(BackEnd::Interpreted, 0), (BackEnd::Compiled, 4)] {
        let session = back_end.session();
        run(&session, "SET spark.sql.codegen.cache.maxEntries=4");
        let captured = Arc::new(());
        for constant in 0..20 {
            let held = captured.clone();
            // The name is a built-in function's, which must not be looked up.
            let function = DynamicFunction::new("abs", DataType::Long, move |_| {
                let _held = &held;
                Ok(Value::Int(constant))
            });
            let total = session.range(0, 3).select([sum(function.call([col("id")]))]);
            assert_eq!(total.rows().unwrap().to_text(), [[(3 * constant).to_string()]]);
        }
        assert!(Arc::strong_count(&captured) <= 1 + cached, "{back_end:?}");
    }
}
