//! Expands a file name pattern with the C library, as `ssh` does.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The paths that match `pattern`. Directories that cannot be read have no matches.
pub fn glob(pattern: &Path) -> Vec<PathBuf> {
    let Ok(pattern) = CString::new(pattern.as_os_str().as_bytes()) else { return Vec::new() };
    let mut matches = MaybeUninit::<libc::glob_t>::zeroed();
    // SAFETY: all zeros is an empty `glob_t`, and `glob` leaves `gl_pathc` valid strings in it even when it fails. They
    // are copied before `globfree` releases them.
    unsafe {
        libc::glob(pattern.as_ptr(), 0, None, matches.as_mut_ptr());
        let mut matches = matches.assume_init();
        let path = |at| PathBuf::from(OsStr::from_bytes(CStr::from_ptr(*matches.gl_pathv.add(at)).to_bytes()));
        let paths = (0..matches.gl_pathc).map(path).collect();
        libc::globfree(&mut matches);
        paths
    }
}
