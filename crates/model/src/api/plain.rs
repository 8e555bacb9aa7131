//! The form in which `--json` prints names that are not UTF-8.

use serde_json::{Map, Value};

use crate::values::bytes::Bytes;

/// Makes every name in `value` a string. A field that loses bytes that way gets a second field beside it,
/// `FIELD_base64`. For a list, that field is a list in which the names that lost nothing are null.
pub fn plain_paths(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(plain_paths),
        Value::Object(fields) => {
            let mut encoded_fields = Map::new();
            for (key, field) in fields.iter_mut() {
                let encoded = match field {
                    Value::Array(items) => {
                        let list: Vec<_> = items.iter_mut().map(|item| flatten(item).unwrap_or_default()).collect();
                        list.iter().any(|encoded| !encoded.is_null()).then_some(Value::Array(list))
                    }
                    _ => flatten(field),
                };
                encoded_fields.extend(encoded.map(|encoded| (format!("{key}_base64"), encoded)));
                plain_paths(field);
            }
            fields.extend(encoded_fields);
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
    fn names_that_are_not_utf8_get_a_base64_field() {
        let odd = Bytes::from(&b"a\xff"[..]);
        let mut value = json!({"changes": [{"path": odd}, {"path": "b"}], "paths": ["b", odd]});
        plain_paths(&mut value);
        let changes = json!([{"path": "a\u{fffd}", "path_base64": "Yf8="}, {"path": "b"}]);
        assert_eq!(value, json!({"changes": changes, "paths": ["b", "a\u{fffd}"], "paths_base64": [null, "Yf8="]}));
    }
}
