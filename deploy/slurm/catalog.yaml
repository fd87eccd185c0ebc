# Needs texpipe[slurm]. The images, the store and the Python environment must be on a shared file system.
store: ${SCRATCH}/texpipe-store
reports: ${SCRATCH}/texpipe-reports

cluster:
  kind: slurm
  workers: 64 # processes, so four jobs
  settings: # passed to dask_jobqueue.SLURMCluster
    queue: ${PARTITION:-compute}
    cores: 16
    processes: 16 # one thread a process
    memory: 32GB
    walltime: 04:00:00 # jobs that reach it are replaced

datasets:
  images: ${SCRATCH}/images

experiments:
  accuracy:
    dataset: images
    descriptors: [jslqp, robust]
