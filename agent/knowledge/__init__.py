"""What the team has written down: docs, tables and code, with a graph over them and a glossary."""
