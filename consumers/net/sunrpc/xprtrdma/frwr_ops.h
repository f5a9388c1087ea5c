/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XPRTRDMA_FRWR_OPS_H
#define XPRTRDMA_FRWR_OPS_H

#include "xprt_rdma.h"

int frwr_open(struct rpcrdma_xprt *r_xprt);
void frwr_close(struct rpcrdma_xprt *r_xprt);
struct rpcrdma_mr_seg *frwr_register(struct rpcrdma_xprt *r_xprt, struct rpcrdma_req *req,
				     struct rpcrdma_mr_seg *seg, int nsegs, bool writing,
				     struct rpcrdma_mr **result);
void frwr_req_destroy(struct rpcrdma_req *req);

/* The request has its reply, and may still be waiting for its keys to die. */
static inline bool frwr_has_reply(struct rpc_rqst *rqst)
{
	return READ_ONCE(rpcr_to_rdmar(rqst)->rl_replied);
}

#endif /* XPRTRDMA_FRWR_OPS_H */
