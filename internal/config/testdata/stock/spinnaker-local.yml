# Settings for every service that differ in this install go here.
