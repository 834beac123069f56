from rig import Library

Library("lyrics").beet("lyrics")
