#include "wire/decision.h"

Decision decision_from_message(const Pb__Decision *message)
{
    return (Decision){
        .rule = message->rule == PB__DECISION__RULE__MEDIAN3 ? RULE_MEDIAN3 : RULE_PAIRED,
        .min_gain = message->min_gain,
        .false_accept = message->false_accept,
        .min_pairs = message->min_pairs,
        .max_pairs = message->max_pairs,
        .family_rate = message->family_rate,
        .luck = message->luck,
    };
}

Pb__Decision decision_to_message(const Decision *decision)
{
    Pb__Decision message = PB__DECISION__INIT;
    message.rule =
        decision->rule == RULE_MEDIAN3 ? PB__DECISION__RULE__MEDIAN3 : PB__DECISION__RULE__PAIRED;
    message.min_gain = decision->min_gain;
    message.false_accept = decision->false_accept;
    message.min_pairs = decision->min_pairs;
    message.max_pairs = decision->max_pairs;
    message.has_family_rate = decision->family_rate > 0;
    message.family_rate = decision->family_rate;
    message.has_luck = decision->luck > 0;
    message.luck = decision->luck;
    return message;
}
