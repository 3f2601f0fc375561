escapement_stage(host esc_lab esc_target esc_vm ${SSL_LIBRARY} ${CRYPTO_LIBRARY} ${NL_LIBRARY})
