TUNE = dict(anywhere=0.05, sharing=0.02, traffic_weight=0.8, recursive=True, a_imb=0.05, qsteps=100,
  a_sweeps=30, a_T0=0.25, a_T1=0.02, a_k=3.0, a_levels=1, a_ports=0.0,
  sweeps=50, Tfine=0.08, T0=0.25, T1=0.02, gamma=0.5, p0=3, p1=8, eta=0.3, rounds=4, work=0.7, pw=8, slope=1.0, levels=6, coarse=12, port=0.8, lin=0.2, cshare=0.3)
