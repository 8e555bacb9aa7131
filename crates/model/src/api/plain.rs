//! The form in which `--json` prints names that are not UTF-8.

use serde_json::{Map, Value};

use crate::Bytes;

/// Makes every name in `value` a string. A field that loses bytes that way gets a twin, `FIELD_base64`; in the twin
/// of a list, names that lost nothing are null.
pub fn plain_paths(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(plain_paths),
        Value::Object(fields) => {
            let mut twins = Map::new();
            for (key, field) in fields.iter_mut() {
                let twin = match field {
                    Value::Array(items) => {
                        let twins: Vec<_> = items.iter_mut().map(|item| flatten(item).unwrap_or_default()).collect();
                        twins.iter().any(|twin| !twin.is_null()).then_some(Value::Array(twins))
                    }
                    _ => flatten(field),
                };
                twins.extend(twin.map(|twin| (format!("{key}_base64"), twin)));
                plain_paths(field);
            }
            fields.extend(twins);
        }
        _ => {}
    }
}

/// Replaces `{"base64": …}` with the nearest text, and returns the base64.
fn flatten(value: &mut Value) -> Option<Value> {
    let encoded = value.get("base64")?.clone();
    let bytes: Bytes = serde_json::from_value(value.clone()).ok()?;
    *value = String::from_utf8_lossy(&bytes).into();
    Some(encoded)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn odd_names_get_a_twin() {
        let odd = Bytes::from(&b"a\xff"[..]);
        let mut value = json!({"changes": [{"path": odd}, {"path": "b"}], "paths": ["b", odd]});
        plain_paths(&mut value);
        let changes = json!([{"path": "a\u{fffd}", "path_base64": "Yf8="}, {"path": "b"}]);
        assert_eq!(value, json!({"changes": changes, "paths": ["b", "a\u{fffd}"], "paths_base64": [null, "Yf8="]}));
    }
}
