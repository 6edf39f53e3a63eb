"""Every key that BookSim knows, sorted by what nocsim does with it."""

MODELLED = {
    "topology": "torus",
    "k": "8",
    "n": "2",
    "network_file": "",
    "use_noc_latency": "1",
    "routing_function": "none",
    "num_vcs": "16",
    "vc_buf_size": "8",
    "buf_size": "-1",
    "routing_delay": "1",
    "credit_delay": "0",
    "st_prepare_delay": "0",
    "st_final_delay": "1",
    "vc_allocator": "islip",
    "sw_allocator": "islip",
    "wait_for_tail_credit": "0",
    "speculative": "0",
    "input_speedup": "1",
    "packet_size": "1",
    "traffic": "uniform",
    "xr": "1",
    "injection_rate": "0.1",
    "injection_rate_uses_flits": "0",
    "injection_process": "bernoulli",
    "burst_alpha": "0.5",
    "burst_beta": "0.5",
    "burst_r1": "-1.0",
    "sim_type": "latency",
}
"""The keys that nocsim reads, with BookSim's defaults."""

ONLY_DEFAULT = {
    "router": "iq",
    "subnets": "1",
    "link_failures": "0",
    "buffer_policy": "private",
    "output_buffer_size": "-1",
    "output_speedup": "1",
    "internal_speedup": "1.0",
    "vc_alloc_delay": "1",
    "sw_alloc_delay": "1",
    "hold_switch_for_packet": "0",
    "noq": "0",
    "vc_busy_when_full": "0",
    "vc_prioritize_empty": "0",
    "vc_shuffle_requests": "0",
    "priority": "none",
    "classes": "1",
    "use_read_write": "0",
    "include_queuing": "1",
}
"""The keys that change the result, and of which nocsim models only the default."""

ONLY_DEFAULT_IF_SPECULATIVE = {
    "spec_check_elig": "1",
    "spec_check_cred": "1",
    "spec_mask_by_reqs": "0",
    "spec_sw_allocator": "prio",
}

DEFAULTS = MODELLED | ONLY_DEFAULT | ONLY_DEFAULT_IF_SPECULATIVE

SAMPLING_AND_PRINTING = (
    "warmup_periods", "sample_period", "max_samples", "sim_count", "seed", "perm_seed",
    "latency_thres", "warmup_thres", "acc_warmup_thres", "stopping_thres", "acc_stopping_thres",
    "measure_stats", "pair_stats", "deadlock_warn_timeout", "print_activity", "print_csv_results",
    "viewer_trace", "watch_file", "watch_flits", "watch_packets", "watch_transactions",
    "watch_out", "stats_out", "injected_flits_out", "received_flits_out", "stored_flits_out",
    "sent_flits_out", "outstanding_credits_out", "ejected_flits_out", "active_packets_out",
    "used_credits_out", "free_credits_out", "max_credits_out", "sent_packets_out",
    "sim_power", "power_output_file", "tech_file", "channel_width", "channel_sweep",
)  # fmt: skip

NEVER_READ = {"alloc_iters": "1", "arb_type": "round_robin"}
"""BookSim accepts these, but its router does not pass them on to the allocators."""

WITHOUT_EFFECT = (
    # For other topologies and routers.
    "c", "x", "y", "yr", "in_ports", "out_ports", "channel_file", "fail_seed", "vct",
    "output_delay",
    # For shared buffers.
    "private_bufs", "private_buf_size", "private_buf_start_vc", "private_buf_end_vc",
    "max_held_slots", "feedback_aging_scale", "feedback_offset",
    # For priorities, batches and mixed packet sizes.
    "class_priority", "vc_priority_donation", "batch_size", "batch_count",
    "max_outstanding_requests", "packet_size_rate",
    # For requests and replies.
    "write_fraction",
    *(
        f"{access}_{packet}_{what}"
        for access in ("read", "write")
        for packet in ("request", "reply")
        for what in ("begin_vc", "end_vc", "subnet", "size")
    ),
)  # fmt: skip
"""These matter only together with a value that nocsim refuses."""

KNOWN = (*DEFAULTS, *SAMPLING_AND_PRINTING, *NEVER_READ, *WITHOUT_EFFECT)
