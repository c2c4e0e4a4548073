install_man('ibsm-http.8', 'ibsmd.8', 'ibsmd.conf.5', 'ibsmquery.8')
install_data('../sm/config/ibsmd.conf', install_dir: get_option('datadir') / 'doc/ibsm')
