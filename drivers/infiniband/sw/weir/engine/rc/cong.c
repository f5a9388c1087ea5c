// SPDX-License-Identifier: GPL-2.0
/* How fast an RC QP sends. This part only keeps figures, and knows no QP. */
#include "engine/wire/burst.h"
#include "cong.h"

#define WEIR_MIN_WINDOW		16
/* So many acknowledged packets add one to the window. */
#define WEIR_GROWTH		4
/* Recovery ends after so many packets with no loss and no CNP. */
#define WEIR_RECOVERY_PACKETS	65536

#define WEIR_FIRST_RTT_NS	5000000
#define WEIR_RETRY_SLACK_NS	2000000
#define WEIR_MAX_BACKOFF	16
#define WEIR_CNP_INTERVAL_NS	50000
/* A congested responder sends one window of READ data in this time. */
#define WEIR_QUOTA_INTERVAL_NS	100000

static void weir_cong_cut(struct weir_cong *cong, u32 window)
{
	cong->window = max_t(u32, window, WEIR_MIN_WINDOW);
	cong->credit = 0;
	cong->recovery_left = WEIR_RECOVERY_PACKETS;
}

/*
 * Going back throws away all that was sent after the lost packet, so more in
 * flight than gets through between two losses is waste, whatever their cause. But
 * only with CNPs is that cause known to be congestion.
 */
void weir_cong_lost(struct weir_cong *cong, u32 snd_max)
{
	u32 window = cong->window;

	if (cong->congested)
		weir_cong_cut(cong, window / 2);
	else
		weir_cong_cut(cong, min(max(cong->delivered, window * 3 / 4), window * 7 / 8));
	cong->delivered = 0;
	cong->untimed_psn = snd_max;
	weir_cong_stop_timing(cong);
}

/* Grow the window by the packets just acknowledged, or just sent as READ data. */
static void weir_cong_grow(struct weir_cong *cong, u32 packets)
{
	cong->delivered += packets;
	cong->credit += packets;
	cong->window = min_t(u32, cong->window + cong->credit / WEIR_GROWTH, WEIR_WINDOW);
	cong->credit %= WEIR_GROWTH;
	cong->before_cut -= min(cong->before_cut, packets);
	cong->recovery_left -= min(cong->recovery_left, packets);
	if (!cong->recovery_left)
		weir_cong_stop_timing(cong);
	if (cong->window == WEIR_WINDOW)
		cong->congested = false;
}

/* In recovery: the PSNs from @snd_una up to @psn have been acknowledged. */
void weir_cong_acked(struct weir_cong *cong, u32 snd_una, u32 psn)
{
	cong->early_retry_at = 0;
	if (cong->timed_at && !weir_before(psn, cong->timed_psn)) {
		u64 rtt = weir_now() - cong->timed_at;

		cong->srtt = cong->srtt ? (7 * cong->srtt + rtt) / 8 : rtt;
		cong->timed_at = 0;
		cong->backoff = 0;
	}
	weir_cong_grow(cong, psn - snd_una);
}

/* In recovery: packets are in flight. Returns true if this has set @early_retry_at. */
bool weir_cong_sent(struct weir_cong *cong, u32 snd_una, u32 snd_max)
{
	u64 wait;

	/* Time only a packet that has just gone, and for the first time. */
	if (weir_before(cong->untimed_psn, snd_max)) {
		if (!cong->timed_at && !weir_before(cong->untimed_psn, snd_una)) {
			cong->timed_at = weir_now();
			cong->timed_psn = cong->untimed_psn + 1;
		}
		cong->untimed_psn = snd_max;
	}
	if (cong->early_retry_at)
		return false;

	wait = 4 * (cong->srtt ?: WEIR_FIRST_RTT_NS) + WEIR_RETRY_SLACK_NS;
	cong->early_retry_at = weir_now() + (wait << cong->backoff);
	return true;
}

/* Double the wait for the next early retry. */
void weir_cong_back_off(struct weir_cong *cong)
{
	cong->backoff += cong->backoff < WEIR_MAX_BACKOFF;
}

/* Routers have marked our traffic. One cut a round trip is enough, as it shows no sooner. */
void weir_cong_notified(struct weir_cong *cong, u32 snd_una, u32 snd_max)
{
	u64 now = weir_now();

	if (cong->before_cut || now < cong->next_cut)
		return;
	if (!cong->recovery_left)
		cong->untimed_psn = snd_max;
	cong->before_cut = snd_max - snd_una;
	/* Nothing acknowledges READ data, so for that only time can tell. */
	cong->next_cut = now + WEIR_QUOTA_INTERVAL_NS;
	cong->congested = true;
	weir_cong_cut(cong, cong->window / 2);
}

bool weir_cong_may_send_cnp(struct weir_cong *cong)
{
	u64 now = weir_now();

	if (now < cong->next_cnp)
		return false;
	cong->next_cnp = now + WEIR_CNP_INTERVAL_NS;
	return true;
}

/* How many packets of READ data may go now. With none, more may at @next_quota. */
u32 weir_cong_response_quota(struct weir_cong *cong)
{
	u64 now;

	if (!cong->congested)
		return WEIR_TX_BUDGET;

	now = weir_now();
	if (now >= cong->next_quota) {
		cong->next_quota = now + WEIR_QUOTA_INTERVAL_NS;
		cong->response_quota = cong->window;
	}
	return cong->response_quota;
}

/* A request waits for the READ data before it, and a NAK would cost more than a burst. */
void weir_cong_raise_quota(struct weir_cong *cong)
{
	cong->next_quota = weir_now() + WEIR_QUOTA_INTERVAL_NS;
	cong->response_quota = WEIR_TX_BUDGET;
}

/* While congested: so much of the quota has been used. */
void weir_cong_responded(struct weir_cong *cong, u32 packets)
{
	cong->response_quota -= min(cong->response_quota, packets);
	weir_cong_grow(cong, packets);
}
