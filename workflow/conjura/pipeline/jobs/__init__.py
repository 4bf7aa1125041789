"""The work of each rule. A job returns its output's bytes, and writes nothing."""
