"""Word lists that tell a name from a word that merely has a capital."""

from ..text import STOP_WORDS, word_set

# Words that say nothing a tool could confirm.
FILLER = STOP_WORDS | word_set("""
    according actually additionally already although answer anyway apparently appear appears approximately
    around available based besides called check checked complete completed conclusion confirmed contain
    contains content contents correct current currently data detail details done equal equals everything
    evidence exactly exist exists false file files final finally find fine finish finished first found given
    good got great hello hence hi however indeed indicate indicates information instead last later like line
    lines list listed lists located look looks meanwhile name named need needed next none note nothing number
    observation ok okay one otherwise output overall present read reads ready report reported reports request
    requested result results return returned returns right said say says search second see seem seems set
    show showed shown shows sorry source state stated states status step success successful successfully
    summary sure task thank thanks therefore third today tomorrow tool total true unfortunately unknown used
    uses using value well work worked works yes yesterday don doesn didn isn aren wasn cannot
""")
HAN_FILLER = (
    "答案|结果|结论|根据|显示|内容|文件|任务|已经|完成|成功|搞定|好的|可以|没错|正确|目前|当前|现在|今天"
    "|一共|总共|应该|所以|因此"
    "|第一行|写着|名字|名称|位于|存在|全部|所有|一切|找到"
    "|[的了是为在有叫对不没否已好和与及都也就尚我你您它他她这那该其个吗呢吧啊]"
)

# Formats, units and trade terms that an answer uses to describe what it saw.
GENERIC = word_set("""
    ai am api ascii bash cd ceo cfo ci cli cny cpu css csv cto db dns eg english chinese eof etc
    eur excel faq gb
    gbp gdp gib git gmt gpu html http https id ids ie io ip iso java javascript js json jpy kb kib
    kpi linux llm
    markdown mb mib na ok os pdf pm pr python qa ram readme rest rmb sdk sku sql sqlite ssh ssl tb tcp tl dr
    tls todo toml tsv tv typescript uk ui unicode unix url us usa usd utc utf-8 utf8 uuid vat web wikipedia
    internet xml yaml yoy q1 q2 q3 q4 h1 h2 e.g i.e a.m p.m u.s u.k 2d 3d base64 sha256 md5 ipv4 ipv6
""")
# Titles and kinds of thing, which an answer may add to a name or leave off.
TITLES = word_set("""
    mr mrs ms dr prof professor sir president director manager engineer author customer client user employee
    inc corp corporation co company ltd llc group team project department office city county state province
    invoice order ticket issue version chapter section table figure page row column item product model server
    region branch room account plan mount lake jr sr
""")
OPENERS = word_set("""
    across among ask call choose compare contact due email every except follow install many meet near open
    pick run several take tell try unlike use visit whereas
""")
WEEKDAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")

# At the start of a sentence only a known name, or the words around it, can tell a name.
KNOWN_NAMES = word_set("""
    aaron adam ahmed alan albert alex alexander ali alice amanda amy ana andrew angela ann anna anthony ben
    benjamin beth betty bob brian bruce carl carlos carol catherine charles charlie chen chris christopher
    claire dan dana daniel dave david diana donald dylan ed edward elena elizabeth ellen emily emma eric erin
    ethan eve fatima fiona frank fred gary george grace greg hannah harry heidi helen henry ian
    isaac ivan jack
    jacob james jane jason jeff jennifer jessica jim joe john jose joseph josh juan judy julia karen kate
    kevin kim laura lee leo li liam linda lisa liu lucas lucy luis mallory margaret maria martin mary matt
    matthew maya mei mia michael michelle mike mohammed nancy nick nina noah oliver olivia omar oscar pat
    patricia paul peggy peter priya rachel raj richard robert ryan sam samuel sara sarah scott sofia sophia
    sophie stephen steve steven susan thomas tim tom tony trent victor walter wang wei wendy william zhang zoe
    amsterdam athens bangkok barcelona beijing berlin boston cairo canberra chicago delhi dubai dublin
    helsinki istanbul lisbon london lyon madrid melbourne moscow mumbai munich oslo ottawa paris prague rome
    seattle seoul shanghai shenzhen singapore stockholm sydney tokyo toronto vienna warsaw zurich
    australia brazil canada china egypt england france germany india italy japan korea mexico russia spain
    acme amazon apple google microsoft
""")

HAN_PLACES = (
    "北京|上海|天津|重庆|广州|深圳|杭州|南京|苏州|成都|武汉|西安|长沙|郑州|青岛|济南|厦门|福州|合肥"
    "|昆明|大连|沈阳|哈尔滨|长春|宁波"
    "|无锡|南昌|贵阳|南宁|兰州|太原|石家庄|拉萨|乌鲁木齐|海口|三亚|香港|澳门|台北|广东|广西|浙江|江苏"
    "|山东|山西|河南|河北|湖南|湖北"
    "|四川|福建|安徽|云南|贵州|陕西|江西|辽宁|吉林|黑龙江|美国|英国|法国|德国|日本(?!期|月|周)|韩国"
    "|俄罗斯|印度|加拿大|澳大利亚|意大利"
    "|西班牙|巴西|新加坡|东京|纽约|伦敦|巴黎|柏林|首尔|悉尼|华东|华南|华北"
)
# The second list holds surnames that also begin many ordinary words.
HAN_SURNAMES = (
    "王李张刘陈杨赵吴徐孙朱胡郭林罗郑梁宋唐韩冯邓曹彭肖袁潘蒋蔡杜魏吕丁沈姚卢姜崔谭廖"
    "贾韦邹孟熊秦邱尹薛闫侯陶贺郝龚邵"
)
HAN_COMMON_SURNAMES = (
    "黄周马高何谢许曾田董于余叶程苏任钟陆汪范金石夏付方白江段雷龙史黎顾毛万钱严武戴莫孔向汤欧司诸"
)
HAN_NOT_NAMES = (
    "张表|张图|张发|张订|张照|张卡|陈述|陈旧|陈列|罗列|胡乱|王牌|林业|李子|郑重|肖像|杜绝|陶瓷|熊猫"
    "|韩[元语文]|高级|方法|程序|周[一二三四五六日末]"
)
