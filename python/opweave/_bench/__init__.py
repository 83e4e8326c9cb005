"""`opweave bench`: times each op against its `reference`."""
