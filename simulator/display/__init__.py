"""How numbers, tables and plots look, for analyses, reports and commands alike."""
