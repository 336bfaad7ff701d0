"""The words that an account of any incident may use.

These lists say what is allowed, so a word that they lack can only get a text refused. They hold no
word that names a mechanism of failure, and none that takes a statement back.
"""

from typing import Final

from linuxops_env.tasks.triage.prose.phrases import Terms


def _words(text: str) -> Terms:
    return Terms(*text.split())


# Words that point at nothing in the fleet. A clause of these alone is about the account itself.
DISCOURSE: Final = _words("""
a an the this that these those it its they them their we us our i me my you your he she his her who
whom whose which what why how where when whenever wherever whatever whichever there here itself
themselves ourselves own one ones someone somebody something anyone anybody anything everyone
everything each every all both any some several many much more most less least few fewer either
neither other another else such same not no nor never none nothing nobody without and or but so yet
because since as if unless whether while whereas although though however hence therefore thus then
than too also even still just only very quite rather really simply merely almost nearly about around
roughly approximately approx again already always ever often sometimes now today soon later once
twice is are was were be been being am do does did done has have had having can could will would
shall should may might must need get got gotten let of in on at to from by for with within into onto
out over under up down off through throughout across along alongside between among against before
after during until till toward towards upon via per versus vs above below beyond behind beside
besides near past despite except including instead like unlike plus minus according regarding given
cause reason root culprit blame fault responsible explain explanation account diagnosis diagnose
conclusion conclude verdict finding find found summary summarise summarize overall short brief tl dr
tldr analysis detail note evidence proof prove support confirm confirmation corroborate show shown
see saw seen say said tell told mean meant indicate point suggest imply demonstrate reveal establish
signal log metric data graph chart id ids fact case story picture thing matter issue problem trouble
incident outage situation happen occur go went gone come came make made take took taken give gave
put turn become became seem seemed appear look looked think thought believe know knew known
understand sure certain confident confidence clear obvious evident likely probable true real actual
genuine right correct exact precise main primary underlying direct immediate proximate ultimate sole
single whole entire key central important significant relevant related involve apply fit hold held
stand consistent correlate correlation coincide line follow lead led result effect consequence
trigger mechanism chain sequence origin originate stem due thanks contribute contributing factor
context background observation observe investigate investigation answer question theory hypothesis
idea guess suspect suspected considered consider assume first second third next last final finally
former latter meanwhile afterwards afterward together indeed namely specifically particular well yes
ok okay please help work way part role bearing sense place current present anymore longer convinced
agree accept buy worth necessary needed require want try plan decide choose option classic textbook
typical signature hallmark smoking gun bottom net essence word course kind sort sign hint trace high
medium strong best good better far away apart aside otherwise etc e g ie eg initially originally
""")

SYMPTOMS: Final = Terms(
    "traffic, load, demand, cpu, errors, timeout, latency, 503, restart, replica, worker, capacity",
    "spike, surge, drift, lag, users, clients, results, recommendations, answers, query, noise",
    "request, click, ctr, precision, slow, fail, failure, crash, overload, stale, prediction",
)
# What lets a fault through, and is no second cause.
LAPSES: Final = Terms(
    "review, test, alert, monitoring, manual, human, process, team, cost, saving, automation",
    "owner, oversight, mistake, accident, validation, check, gate, guard, lack, missing, forgot",
    "separately, change, config, configuration, setting, design, intended, meant, notice, catch",
)

OPERATIONS: Final = _words("""
undo undone quarantine backfill reindex warmup evil plain pure simple mismatched implicated
straightforward reasoning rationale justification assessment hindsight nice neat tidy perfect ideal
exactly straight fair poor awful terrible horrible nasty ugly silly shopper buyer visitor viewer
audience business revenue sale purchase checkout cart basket money pile heap bunch handful plenty
bulk chunk third quarter fifth tenth remainder leftover surplus wall cliff edge brink knee staircase
sawtooth slope curve graph plot trendline dashboard panel arise emerge unfold ensue commence kickoff
conclude cease quit resume revive heal rebound compensate offset counter mitigate cushion shield
buffer absorb tolerate bear carry shoulder deem judge rate weigh gauge estimate infer deduce reckon
gather recognise recognize realise realize spot detect discover uncover unearth expose highlight
illustrate display exhibit indicate reflect assemble compose comprise consist constitute embed
enclose wrap pack package ship deliver dispatch fetch grab collect harvest import export upload
download transfer transmit forward relay boost enlarge widen broaden extend stretch lengthen shorten
narrow trim slash prune cull lessen swap exchange substitute supersede succeed precede accompany
coexist overlap interleave alternate punish penalise penalize burden tax stress strain exhaust
deplete sap drain tie occupy consume freeze hang stall pause idle sleep linger dwell sit rest remain
persist endure survive outlive blind unaware oblivious ignorant aware mindful careful careless
sloppy hasty rushed premature recent fresh newly latest modern legacy obsolete deprecated former
prior subsequent upcoming entirely wholly partial complete total utter sheer mere bare slight
marginal noticeable measurable visible apparent evident manifest distinct marked pronounced striking
notable remarkable healthy unhealthy sick ill hurt pain suffer struggle labour labor falter stumble
fumble choke night today tonight noon midnight moment instant period spell while window era word
sentence phrase character prompt query document passage paragraph text content body header weight
parameter layer tensor vector matrix logit output inference prediction score ranking function method
routine module library binary executable script program software code path assumed correction
optional prevention possible potential alternative access accumulate accuracy accurate acknowledge
acquire act action active activity add additional address adjust admission admit adopt advance
affect age ago ahead alarm alert align alive allocate allocation allow alone alter amount anomaly
anomalous api app application approve arrive artefact artifact ask assert assign associated
assumption attempt automatic automate automation available availability average avoid await back
backend backlog bad balloon band base baseline basic batch beat begin began begun beginning behave
behaviour behavior big bigger bit blast blip block blow blew blown boot bottleneck bound boundary
branch break breach broke broken bring brought budget bug buggy build built bump bundle burn burnt
burst busy byte calculate call caller candidate cap capacity cascade catch caught ceiling chance
change check ci claim clean cleanup click client climb clip close cluster collapse collateral
combine combination commit common compare comparison compete component compound compute concentrate
concern concurrent condition config configuration configure confine consecutive constant consumption
contain continue continuous contract contrast control copy core cost costly count couple cover
coverage cpu crash crater crawl create creep critical cross crush ctr customer cut cutoff cycle
daily damage day dead deadline deal decay decline decrease deep default defect defer deferred define
degrade degradation delay delivery demand depend dependency deploy deployment depth describe design
detection deteriorate determine deterministic develop developer die died differ difference different
dip distribution diverge divergence double doubling downstream drag dramatic drift drive driven
drove drop drown dry duplicate duration early earlier easy eat edit efficient effective elevated
emit empty enable encounter end endless endpoint enforce engineer enough ensure enter entry
environment equal equivalent error escalate event eventual evict exceed excess excessive exception
execute execution exhaustion exist exit expand expect expectation expensive experience explode extra
extreme face fail failure fall fallen fallback fallout fast faster faulty feature fed feed feedback
fell field figure file fill finish fire fix flag flat fleet flip flood floor flow fold footprint
force forever forget forgot forgotten form format fraction free frozen frequent frequency freshness
front full further gain gap gate general generate global goodput gradual grow grew grown growth
guard guardrail half halt halve hammer hand handle handler hung hard harm head headroom health heavy
hide hid hidden higher highest history hit host hot hour hourly huge human hundred identical
identify ignore impact implement improve inability incoming include incorrect increase indefinite
independent individual induce inflate info inform information initial initiate input inside inspect
instance intact intend intent interval introduce invalid invisible isolate item job jump keep kept
kick kill knock label lack lag land large larger largest late latency launch learn leave left
legitimate length level lie life lift light limit link list little live load local locate location
lock locked long lookup loop lose loss lost lot loud loudest low lower lowest machine magnitude
maintain major majority manage manual map margin mark mask massive match max maximum meaningless
measure measurement meet member mention message middle min minimum minor minute miss missing mistake
mitigation mode model modify monitor monotonic morning afternoon evening move ms multiple multiply
name natural new newer newest node noise noisy nominal non normal notice notification notify number
obtain offending offline old older oldest oncall ongoing online onset onward open operate operation
operator order ordinary original outcome outside overflow overload overwhelm owner p pace page pager
pair parallel pass pattern peak peg pending people percent percentage percentile perform performance
permanent permit persistent phase pick piece pin pipeline plateau plummet plunge pod policy popular
popularity portion position post pr pre precision predict pressure prevent previous previously probe
proceed process produce producer prod production product progress promote propagate proper protect
provide publish pull purpose push qps quadruple quality quantity queue quick quiet radius raise ramp
ran random range rank ranker rapid ratio raw reach react read reader readiness ready reappear
rebuild rebuilt receive recommend recommendation recommender record recover recovery recur reduce
reduction refer reference refuse regardless regress regression regular reject release relevance
reliable rely remove removal repair repeat replace replica reply report represent reproduce req
request requirement reserve reset resolve resource respond response restart restore retain return
reuse revert review revision ripple rise risen rose risk roll rollback rollout room round route row
rps rule run runtime s safe safeguard safety sample sanity saturate saturation scale scenario
schedule scope search sec secondary seconds section select self send sent separate series serve
server service set setting settle severe severity share sharp shed shift shoot shot shortly side
sign silent similar simultaneous sat size skip skyrocket slide slip slo slot slow slowdown slower
slowness small smaller snapshot soar source space span specific speed spend spent spike spill spin
spiral spread stable stack stage stale staleness standard start startup starve starvation state
statement status stay steady steep step stick stop store stream stuck subset success successful
sudden sufficient insufficient suit supply surface surge surviving sustain swamp switch symptom sync
system tail tank target task team telemetry temporary ten tenfold term terminate test thousand
thread threshold throughput throw threw thrown tight time timeline timeout timing timestamp tiny tip
top touch trace track traffic transient travel treat trend trip triple turnover type unable
unaffected unanswered unavailable unbounded unchanged unchecked undetected unexpected unhandled
unique unit unnoticed unreviewed unstable unsure untested untouched unusable unused unusual update
upgrade upstream usable usage use useful useless user usual utc util utilisation utilization valid
validate validation value variation vary verify version victim view volume wait warm warn warning
waste watch wave weak wide widespread withstand worker workload worse worsen worst write written
wrote wrong x xx yield zero http https z t v r k m h b gb mb am pm two three four five six seven
eight nine eleven twelve twenty thirty forty fifty sixty ninety dozen twofold threefold fourfold
fivefold sixfold sevenfold eightfold hundredfold thousandfold million gateway modelserver
featurestore trainingjob database db postgres postgresql kafka consumer train trainer gw proxy
warehouse ingest ingestion contention quota mean median psi cosine higherrorrate highlatency
lowprecision lowclickrate workersexhausted backlogcritical lockcontention rewrite rework harden
patch lint dismiss engagement irrelevant junk garbage nonsense meaningful sensible plausible
innocuous subtle slowly latent manner oversight undocumented unannounced announce communicate
coordinate coupling decouple atomic separately semantic contractual tooling tool procedure checklist
runbook doc documentation ticket escalation ownership responsibility signoff benchmark profile
simulate rehearse staging preflight precheck deliberate accident accidental intentional unintended
inadvertent saving save cheap optimise optimize optimisation optimization tune retune tweak loosen
tighten relax strict aggressive conservative generous realistic representative worth suitable
appropriate adequate inadequate acceptable tolerance amplify amplification exacerbate aggravate
magnify snowball perpetuate prolong dominate hog monopolise monopolize chew soak suck bog grind clog
jam wedge bleed pour slam pound pummel bombard buckle cripple wreck ruin spoil topple melt thrash
churn flap bounce recycle respawn relaunch reload reboot abort cancel interrupt expire lapse elapse
overrun outgrow overshoot outpace outrun outnumber outlast trail shrink shrank shrunk dwindle erode
sink sank tumble slump dive sag swell bloat accrue mount queueing queuing backing backpressure
upshot aftermath onwards thereafter beforehand earliest whilst amid inbound outbound external
internal upper inner outer overhead underneath nowhere everywhere anywhere somewhere across cope
afford accommodate serviceable fulfil fulfill satisfy obey honour honor respect interpret
misinterpret misread perceive regard express denote encode decode parse translate convert transform
normalise normalize standardise standardize derive inherit stored borrow attach detach bind connect
disconnect reconnect join rejoin distinguish discriminate tell pinpoint attribute cite quote
repeatable reproducible continual perpetual intermittent sporadic occasional periodic instantly
momentary lasting lengthy extended protracted brief abrupt linear exponential proportional relative
absolute aggregate cumulative overall net gross enormous vast giant gigantic hefty modest moderate
mild negligible considerable substantial drastic abnormal odd strange weird unfamiliar unseen novel
foreign compatible incompatible mismatch inconsistent unequal comparable unlike alike opposite
contaminate taint pollute quicker minimal eta clock timer downtime caveat criteria trade
tradeoff knock capable incapable able unready functional operational responsive unresponsive
sluggish
""")
