"""Programs that are described as data: reading the tables, and the code that entries call on."""
