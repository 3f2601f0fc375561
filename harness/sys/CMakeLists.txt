escapement_stage(sys fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto)
