"""Looking back at the record: reports and replays."""
