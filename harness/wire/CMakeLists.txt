escapement_stage(wire)
