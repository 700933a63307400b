"""An OPP folder: its vendors, their `config.ini`, and `tk install`."""
