"""The config: its schema, its loading, plug-ins, and a site's Slurm files."""
