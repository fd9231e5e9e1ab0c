//! The firesteel shell.
