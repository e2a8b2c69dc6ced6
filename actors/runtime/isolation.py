"""Settings that keep Ray quiet and on this machine. They must be set before it is imported."""

import secrets
import site
from pathlib import Path

EVERYWHERE = {
    # Ray posts statistics once even when opted out, unless it has nowhere to post them.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_WORKER_LOG_PREFIX": "1",
    "RAY_DEDUP_LOGS": "0",
    "RAY_SCHEDULER_EVENTS": "0",  # the site's status says what does not fit
}

FRUGAL = {
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # A mosaic this small goes with its call, at half the cost of the object store.
    "RAY_max_direct_call_object_size": "4000000",
    # Left alone, Ray's logs and its memory of dead actors grow for as long as a site runs.
    "RAY_event_stats": "0",
    "RAY_ROTATION_MAX_BYTES": "8192",
    "RAY_event_log_reporter_enabled": "0",
    "RAY_ROTATION_BACKUP_COUNT": "1",
    "RAY_LOG_MONITOR_MAX_OPEN_FILES": "8",
    "RAY_maximum_gcs_destroyed_actor_cached_count": "20",
    # Timers that would cost an idle site more than its cameras do.
    "RAY_task_events_report_interval_ms": "0",
    "RAY_report_worker_backlog_interval_ms": "30000",
    "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",
    "LOG_NAME_UPDATE_INTERVAL_S": "2",
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_raylet_check_gc_period_milliseconds": "5000",
    # While a replica waits for a core, Ray would have every process collect its garbage every
    # 10 s, all at once: seconds of CPU, just when the site is short of it.
    "RAY_local_gc_interval_s": "86400",
    "RAY_local_gc_min_interval_s": "86400",
    "RAY_global_gc_min_interval_s": "86400",
    "RAY_worker_niceness": "0",  # at Ray's 15, any other program starves the cameras
    # With gRPC's event engine, each message passes through a pool of threads on its way.
    "GRPC_EXPERIMENTS": "-event_engine_client,-event_engine_listener",
    # Or glibc hands each mosaic's memory back to the kernel, and has it zeroed for the next.
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(8 << 20),
    "MALLOC_ARENA_MAX": "1",  # or each of Ray's threads would keep that much
    # Each pool and decoder sets its own threads; these libraries would each add one for every core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}


def local_environment(home: Path) -> dict[str, str]:
    """Prepares an empty private folder as the home of a local Ray, and gives its variables."""
    # Ray asks cloud metadata addresses who it is, unless this file is in its home.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **EVERYWHERE,
        **FRUGAL,
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),  # In a file, a cleaner of /tmp could remove it.
        # Otherwise Ray finds its address by way of a public DNS server, and listens on the LAN.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
