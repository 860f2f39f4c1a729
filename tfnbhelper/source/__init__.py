"""The user's code: what ran, who defines and uses a name, edits, and the corrected cell."""
