"""What users are told about: visits, zones, lines, the store and notifications."""
