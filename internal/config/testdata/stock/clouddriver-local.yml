# Settings for Clouddriver that differ in this install go here.
