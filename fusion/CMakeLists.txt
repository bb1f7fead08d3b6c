relievo_module(fusion PUBLIC relievo::core PRIVATE hwy::hwy relievo_embree meshoptimizer::meshoptimizer)
