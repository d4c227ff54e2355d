"""Other tools' formats. Each folder has a format's reader and its writer."""
