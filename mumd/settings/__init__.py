"""Settings, in groups. A field is the flag --its-name, the variable MUMD_ITS_NAME and a TOML key."""
