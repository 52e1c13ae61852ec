"""Noticing that a site has changed under its wrapper. docs/drift.md says what counts as a change."""
