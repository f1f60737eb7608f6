# shellcheck shell=bash
# Source this to run Open MPI over loopback alone, on a cluster whose nodes are all this machine.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_hwloc_base_binding_policy=none
export PMIX_MCA_gds=hash # Its shared memory is named by host, which the nodes have in common.
# Open MPI 5 needs these settings.
export HOME=${HOME:-$PWD} PRTE_MCA_prte_if_include=lo PMIX_MCA_pif_base_retain_loopback=1
# The TCP transport of Open MPI 6 does not join two nodes over loopback. UCX's does.
if ! mpirun --version | grep -q ' [45]\.'; then
  export OMPI_MCA_pml=ucx OMPI_MCA_btl=self OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any
  export UCX_TLS=tcp,self UCX_NET_DEVICES=lo
fi
