relievo_module(synth PUBLIC relievo::core PRIVATE relievo::fusion)
