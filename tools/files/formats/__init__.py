"""A reader for each kind of document. Each gives what a person sees there, or says what it could not read."""
