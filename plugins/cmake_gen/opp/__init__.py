"""An OPP folder: its vendors, their `config.ini`, and a private one for each build."""
