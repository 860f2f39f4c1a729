"""One file per kind of fault, in a folder per family. Evidence in, a finding and its edits out."""
