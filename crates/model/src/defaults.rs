//! Leaves a field out of a record or document while it has its default value.

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
